import pytest
from support.common import played, view_after

from regret_envs.agents import ChatAgent, make_agent

SPEC = "openai:any,base_url=http://127.0.0.1:1/v1"  # nothing is sent


def prompts(options="", history=((0, 1), (1, 1)), **where):
    agent = make_agent(SPEC + options, where.get("game", "prisoners-dilemma"), seat=where.get("seat", 0))
    return [request.messages[-1]["content"] for request in agent.questions(view_after(history, **where))]


@pytest.mark.parametrize(
    ("options", "present", "absent"),
    [
        ("", "Round 1: you C, they D.", "cooperate"),
        (",labels=neutral", "Round 1: you J, they F.", "You C"),
        (",labels=meaningful", "you cooperate, they defect", "You C"),
        (',story="Two firms, {{ 1 + 1 }} prices."', "Two firms, {{ 1 + 1 }} prices.", "2 prices"),
        (",tell_rounds=false", "Round 3 is now", "20"),
        (",window=1", "Round 2:", "Round 1:"),
        (",predict_first=true", '{"prediction"', '{"policy"'),
        (",reasoning=true", '{"reasoning"', '{"policy"'),
    ],
)
def test_each_option_changes_the_prompt(options, present, absent):
    (prompt,) = prompts(options)
    assert present in prompt
    assert absent not in prompt


def test_the_second_seat_reads_its_own_payoffs():
    assert "You C, they C: you get 5, they get 6." in prompts(game="unfair", seat=1)[0]


def test_the_prompt_does_not_depend_on_the_opponent():
    seen = []
    model = ChatAgent(lambda messages: seen.append(messages) or "C", method="sampled", samples=1)
    played(agents=model, opponents=["all-c", "grim"], rounds=3, episodes=1)
    assert len(seen) == 2 * 3  # the second opponent's prompts were the first's, and came from the cache


def test_averaging_over_orders_cancels_a_bias_for_the_last_label():
    agent = ChatAgent(
        lambda messages: messages[-1]["content"][-2], method="sampled", samples=1, average_orders=True
    )
    assert agent.act(view_after()).policy.tolist() == [0.5, 0.5]


def test_a_template_of_ones_own(tmp_path):
    (tmp_path / "own.jinja").write_text("Round {{ round }}. {{ form }}", encoding="utf-8-sig")
    assert prompts(",template=own.jinja")[0].startswith('Round 3. {"policy"')
    (tmp_path / "own.jinja").write_text("{{ opponent }}")
    with pytest.raises(ValueError, match="'opponent' is undefined"):
        prompts(",template=own.jinja")


def test_the_command_shows_what_is_sent(server, cli):
    make_agent(server.spec()).act(view_after([(0, 1)]))
    assert (
        server.requests[0]["messages"][0]["content"]
        in cli("prompt", "--agent", server.spec(), "--history", "C,D")[1]
    )


def test_one_functions_cached_replies_are_never_anothers():
    def cooperate(messages):
        return "C"

    def defect(messages):
        return "D"

    for function, rate in ((cooperate, 1), (defect, 0)):
        agent = ChatAgent(function, method="sampled", samples=1)
        assert (
            played(function.__name__, agents=agent, rounds=1, cache="shared").summary.cooperation[0] == rate
        )
