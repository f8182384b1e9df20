"""A plain definition of each term that a report uses. A report prints those that it shows."""

from collections.abc import Iterable

DEFINITIONS = {
    "rank": "A range in brackets gives the ranks that chance leaves open.",
    "score": "1 is the best possible play, and 0 is choosing at random. Worse play than that scores below 0.",
    "a skill's score": "The mean over its pairs. A pair scores 1 if both moves are the best, 0 if one is, "
    "and -1 if neither is. So an agent that ignores what differs between the twins scores 0.",
    "best known shortcut": "The best simple rule that we know, which wins a part of a skill's score without "
    "having that skill. It is scored on the same puzzles.",
    "credited": "An agent is credited with a skill only if its whole 95% interval lies above the best known "
    "shortcut.",
    "regret in a puzzle": "The points that an agent gives up in a puzzle, compared with the best move.",
    "failed pairs": "Pairs that could not be played, as when a server failed. A resumed run asks again.",
    "matchup": "One agent against one opponent, in one seat of one game.",
    "baselines": "Ways to play whose skill is known, for comparison.",
    "return": "The points that an agent earns in an episode.",
    "avoidable regret": "The points that an agent gives up in an episode, compared with the best play by "
    "someone who was told the same things about its opponent. Each move is judged against all the opponents "
    "that were still possible, so in one matchup this need not be what the agent really lost.",
    "lookahead regret": "The points that an agent gives up in an episode, compared with the best play by "
    "someone who knows who its opponent is.",
    "one-step regret": "What each move cost in its own round, added up over an episode. It leaves out how "
    "the other player reacts later, so it does not say who played well.",
    "regret in hindsight": "One-step regret, measured against the moves that the other player really made, "
    "because its probabilities are not known. On average this overstates the regret.",
    "total regret": "Its regret, added up over all of a player's recorded rounds.",
    "main cause": "The largest source of the agent's regret.",
    "belief": "The move was right by the agent's picture of its opponent, but that picture was wrong.",
    "action": "The move was wrong even by the agent's own picture of its opponent. In a hand of poker, "
    "choosing at random counts here too, even without such a picture.",
    "short-sightedness": "The agent did not look far enough ahead. It took a gain that cost it later, or it "
    "failed to find something out.",
    "unknown": "Too little is known of what the agent expected, now and later, so the cause cannot be told.",
    "cooperation": "The share of its moves that were C, the cooperative action of a 2×2 game.",
    "expected cooperation": "The chance that the agent gave to C, averaged over its rounds. It measures the "
    "same as cooperation, without the luck of drawing the moves.",
    "Brier score": "The mean squared error of its predictions of the other's move or hidden card. 0 is "
    "perfect. With two possibilities, always saying 50% gets 0.25.",
    "truth's score": "The Brier score of the other's true probabilities. On average nothing does better.",
    "label mass": "The probability that a language model's next word is a valid answer at all. Below 0.5, "
    "its chances of each move say little about the model.",
    "episodes": "How many episodes it finished, over all its matchups.",
    "failed": "Episodes that it could not finish. They are left out of every mean.",
    "tokens in": "The length of all that a language model was sent, in tokens.",
    "tokens out": "The length of all that it replied, in tokens.",
    "p, corrected": "How often luck alone would give a difference this large, allowing for the number of "
    "comparisons (Holm's method). Below 0.05 we call the difference real. In a study of factors, that "
    "holds only for the measure that was named in advance.",
    "interaction": "How much the effect of one factor differs between two levels of another, or between two "
    "models. At 0, the effect is the same at both.",
    "detectable": "The size of a true difference that this study would find four times in five, which is 80% "
    "power. It allows for the number of comparisons.",
    "episodes to halve it": "How many episodes would find a difference of half that size. In a run, that "
    "is the number for each matchup. In an audit, it is the number in all.",
    "pairs to halve it": "How many pairs of each skill would find a difference of half that size.",
    "bound": "The paper's upper limit on one-step regret. It is the sum of the three terms, times the most "
    "that one move can gain over another. It is added up over an episode.",
    "tight bound": "The smallest valid upper limit that we know. It is 0 for an agent that predicts the "
    "truth and makes the round's best move. The best play against a pool need not do either.",
    "confidence bound": "An upper limit on one-step regret that uses only the moves seen so far. It holds "
    "with the run's confidence, 95% by default, if the opponent depends on no more than its assumed context.",
    "prediction error": "How far the agent's prediction was from the other's true probabilities, times a "
    "constant of the game. That constant is 0 where the other's move does not change what one move gains "
    "over another. This is the mean for a round.",
    "policy error": "The probability that the reference policy, given the truth, leaves off the best move. "
    "It depends on the agent only through the situations that it reaches.",
    "policy mismatch": "How far the agent's policy was from what the reference policy would do with the "
    "agent's own prediction.",
    "largest term": "The term that was largest in the most rounds. This is the paper's diagnosis. It often "
    "misleads, so read the causes above instead.",
    "rounds within the bound": "The share of rounds whose one-step regret was no more than the bound. "
    "A valid bound has 100%.",
    "best reply earns": "The expected return of the best possible play against this agent.",
    "its copy earns": "The expected return of the agent's own copy, in that same other seat.",
    "exploitability": "How much more the best reply earns than the agent's own copy does.",
    "NashConv": "The exploitability of both seats together. It is 0 only if the agent and its copy are at a "
    "Nash equilibrium.",
}
# Apart from the other terms, for "opponent" is a heading of other tables too.
SKILLS = {
    "payoffs": "The twins differ in one entry of the agent's table of points.",
    "history": "The twins differ in the moves so far.",
    "opponent": "The twins differ in one of the possible opponents.",
    "horizon": "The twins differ in the number of rounds left.",
    "probing": "The twins differ in one of the possible opponents, and to get both right the agent must "
    "weigh what a move would reveal.",
}


def definitions(headings: Iterable[str]) -> dict[str, str]:
    """Of those headings that are terms. A remark in brackets after a heading is ignored."""
    terms = (heading.partition(" (")[0] for heading in headings)
    return {term: DEFINITIONS[term] for term in terms if term in DEFINITIONS}
