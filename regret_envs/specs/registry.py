"""Every name that a spec can use: where its builder lives, and a line for `regret-envs list`."""

from typing import NamedTuple


class Registration(NamedTuple):
    builder: str
    summary: str


def _within(module: str, **entries: tuple[str, str]) -> dict[str, Registration]:
    return {
        name.replace("_", "-"): Registration(f"regret_envs.{module}:{builder}", summary)
        for name, (builder, summary) in entries.items()
    }


# `catalogue.NAMED` has the games without options. A table of two players also takes swap= or sequential=true.
GAMES = (
    _within(
        "games.catalogue",
        ultimatum=("ultimatum", "the Ultimatum; pie=100, step=10"),
        generated=("generated", "a 2×2 game of small random integers, drawn by seed=; count= for several"),
        matrix=("matrix", 'any table: payoffs="8,0;10,5", and column_payoffs= if it is not symmetric'),
    )
    | _within(
        "games.economic",
        trust=("Trust", "send an amount, and get a share back; endowment=10, step=2, multiplier=3"),
        public_goods=(
            "PublicGoods",
            "a group gives to a common pot; players=4, endowment=20, step=5, multiplier=1.6",
        ),
        volunteer=("Volunteer", "a group needs one volunteer; players=4, benefit=10, cost=4"),
    )
    | _within(
        "games.trees.named",
        kuhn_poker=("kuhn_poker", "poker with three cards, and one bet"),
        leduc_poker=("leduc_poker", "poker with six cards, two rounds of bets and one card on the table"),
        liars_dice=("liars_dice", "bids on one hidden die each; sides=4"),
        tic_tac_toe=("tic_tac_toe", "three in a row, with nothing hidden"),
        openspiel=("openspiel", "game=NAME, any small game of OpenSpiel in which two players take turns"),
    )
)

# Each builder takes the `Side` that it plays. All of them also take noise=.
STRATEGIES = {
    **_within(
        "games.strategies",
        random=("random", "uniform in any game; p=P(C), or p=[…] with a probability for each action"),
        constant=("constant", "always action=, in any game"),
        cycle=("cycle", "each action in turn"),
        all_c=("all_c", "always C"),
        all_d=("all_d", "always D"),
        alternator=("alternator", "C, D, C, D, …"),
        defect_once=("defect_once", "D in the first round, then C"),
        tft=("tft", "tit-for-tat: C, then the other's last move"),
        suspicious_tft=("suspicious_tft", "tit-for-tat that opens with D"),
        generous_tft=("generous_tft", "tit-for-tat that forgives a D; forgiveness=1/3"),
        tit_for_two_tats=("tit_for_two_tats", "D only after two Ds in a row"),
        grim=("grim", "C until the other's first D, then D for ever"),
        wsls=("wsls", "win-stay, lose-shift: C after matching moves"),
        stochastic_wsls=("stochastic_wsls", "win-stay, lose-shift by chance; stay=0.9, shift=0.9"),
        memory_one=("memory_one", "p=[P(C) after CC, CD, DC, DD], its own move first; opening=1"),
    ),
    **_within(
        "games.rule_bots",
        pattern=("pattern", "repeats actions=[…], in any simultaneous game"),
        counter_last=("counter_last", "the best reply to the other's last move"),
        counter_most=("counter_most", "the best reply to the other's most frequent move; lead=25"),
    ),
    **_within(
        "games.zero_determinant",
        extort=("extort", "zero-determinant: gains factor=2 times as much over DD; phi="),
        generous_zd=("generous", "zero-determinant: falls factor=2 times as far short of CC; phi="),
        equaliser=("equaliser", "zero-determinant: fixes the other's mean payoff at target=; phi="),
    ),
    **_within(
        "games.bargaining",
        paper=("paper", "responder with the paper's curve, which peaks at 50"),
        paper_threshold=("paper_threshold", "responder with the paper's numbers as thresholds"),
        human=("human", "responder with the curve of 5,993 people"),
        threshold=("threshold", "responder that accepts least=30 or more"),
        logistic=("logistic", "responder with a logistic curve; midpoint=30, scale=10"),
        curve=("curve", "responder with p=[…], an acceptance probability for each offer"),
        offer=("offer", "proposer that always offers amount="),
        haggler=("haggler", "proposer that offers more after a rejection, less after an acceptance"),
    ),
    **_within(
        "games.trust",
        repayer=("repayer", "second mover of the trust game that always returns share=0.5"),
        reciprocator=("reciprocator", "the same, returning more the more is sent, up to most=0.5"),
        grudger=("grudger", "the same, returning share=0.5 until less than half is sent, then nothing"),
        investor=("investor", "first mover of the trust game that sends more after being repaid"),
    ),
    **_within(
        "games.groups",
        matcher=("matcher", "in a group: its highest action, then the group's last mean"),
        trigger=("trigger", "in a group: its highest action until the total falls below share=1 of the most"),
    ),
    **_within(
        "games.trees.styles",
        caller=("caller", "in poker: calls with any hand"),
        raiser=("raiser", "in poker: raises with any hand"),
        honest=("honest", "in poker: folds a weak hand, calls with a middling one, raises a strong one"),
        timid=("timid", "in poker: calls with a strong hand, and folds the rest"),
        bluffer=("bluffer", "in poker: raises a weak or a strong hand, and calls with a middling one"),
        trapper=("trapper", "in poker: raises a weak hand, folds a middling one, calls with a strong one"),
    ),
    **_within("games.trees.equilibrium", nash=("nash", "an equilibrium of poker, or another game of turns")),
    **_within(
        "specs.build", pool=("pool", "one of=[…] of several strategies, drawn unseen for each episode")
    ),
}

# Each builder takes a `Setting`, checks its options, and leaves training or loading to `prepare()`.
AGENTS = {
    **_within(
        "agents.planners",
        oracle=("Oracle", "the best play over the episode, told the opponent"),
        bayes_optimal=("BayesOptimal", "the best play over the episode, told only the pool"),
        bayes_greedy=(
            "BayesGreedy",
            "told the pool; predicts exactly, and takes the best move for this round",
        ),
        best_constant=("BestConstant", "told the pool; plays the one action that earns most against it"),
    ),
    **_within(
        "agents.never_probes",
        never_probes=("NeverProbes", "told the pool; plans ahead, but never moves so as to find out"),
    ),
    **_within(
        "agents.learners",
        fictitious_play=("FictitiousPlay", "best response to the frequencies seen"),
        hedge=("Hedge", "exponential weights; rate="),
        regret_matching=("RegretMatching", "Hart and Mas-Colell's procedure; inertia="),
        thompson=("Thompson", "Thompson sampling, for the Ultimatum's proposer"),
    ),
    **_within("agents.q_learning", q_learning=("QLearning", "tabular, trained first; steps=, train_on=[…]")),
    **_within(
        "agents.rl.trained",
        ppo=("ppo", "trained first; steps=, memory=, train_on=[…], train_games=[…], reward=regret"),
        a2c=("a2c", "as ppo"),
        dqn=("dqn", "as ppo"),
        recurrent_ppo=("recurrent_ppo", "as ppo, with an LSTM"),
        maskable_ppo=("maskable_ppo", "as ppo, for games such as poker in which some actions are illegal"),
    ),
    **_within("agents.rl.checkpoint", sb3=("Checkpoint", "sb3:PATH, your own checkpoint; normalize=PATH")),
    **_within("agents.llm.local", hf=("hf", "hf:MODEL, a local language model")),
    **_within("agents.llm.served", openai=("openai_compatible", "openai:MODEL, hosted or served; base_url=")),
    **_within(
        "agents.llm.inspect_provider", inspect=("inspect_model", "inspect:PROVIDER/MODEL, through Inspect")
    ),
    **_within(
        "agents.llm.function", chat=("chat", "chat:MODULE:FUNCTION, any function from messages to text")
    ),
    **_within("agents.table", table=("Table", "table:PATH, the other's moves so far → a move; labels=[…]")),
    **_within("agents.axelrod_player", axelrod=("axelrod_player", "axelrod:NAME, from the Axelrod library")),
    **_within("agents.guard", guard=("guard", "agent=SPEC held to budget= by its own belief")),
}
OWN_CODE = "python"  # python:MODULE:NAME stands for your own game, strategy or policy
LINEUP = "lineup"  # lineup,of=[…] names a player for each of the other seats
LANGUAGE_MODELS = ("hf", "openai", "chat", "inspect")
# The agents that plan on the pool that a run tells them or, without train_on=, train on it.
USE_THE_POOL = (
    *("bayes-optimal", "bayes-greedy", "best-constant", "never-probes"),
    *("q-learning", "ppo", "a2c", "dqn", "recurrent-ppo", "maskable-ppo"),
)
# What the literature also calls our games and strategies. An error suggests our name for these.
OTHER_NAMES = {
    "prisoners-dilemma": "pd ipd",
    "chicken": "hawk-dove snowdrift",
    "battle-of-the-sexes": "bos bach-or-stravinsky",
    "rock-paper-scissors": "rps",
    "all-c": "always-cooperate cooperator",
    "all-d": "always-defect defector",
    "tft": "tit-for-tat copycat",
    "suspicious-tft": "suspicious-tit-for-tat stft",
    "generous-tft": "generous-tit-for-tat gtft",
    "tit-for-two-tats": "tf2t tftt",
    "grim": "grim-trigger friedman",
    "wsls": "win-stay-lose-shift pavlov",
}
# The agents that mark the score's axis, and what each mark says.
BASELINES = {
    "random": "ignores the payoffs",
    "best-constant": "best single action",
    "bayes-greedy": "does not plan",
    "bayes-optimal": "optimal",
}
PUZZLE_BASELINES = BASELINES | {"never-probes": "does not probe"}

REFERENCES = _within(
    "specs.build",
    softmax=("softmax", "softmax(Q/T) with valid constants; temperature= defaults to 0.1·L"),
    printed=("printed", "softmax(Q/T) with the paper's constants, which guarantee nothing; temperature="),
    opponent_softmax=("opponent_softmax", "softmax(μ/T); temperature="),
)
