"""Limits on input, well above real use. Each is checked before the memory for it is taken."""

ACTIONS = 256
PLAYERS = 100
TOTALS = 2_048  # the sums that the others' actions can have in a group
PAYOFF = 1e100  # so that no sum or difference of payoffs overflows
ROUNDS = 10**7
MEMORY = 1_000
ENVIRONMENTS = 2**20
EPISODES = 10**6
GRID_CELLS = 20_000
TABLE_ENTRIES = 5 * 10**7  # any one array that we build from a product of the sizes above
KNOWLEDGE_MOVES = 2 * 10**6  # a pool's states of knowledge, times the joint actions
KNOWLEDGE_ENTRIES = 2 * 10**7  # the same, times the pool's members
TABULATED_VIEWS = 50_000  # the views on which a policy is asked, to turn it into a machine
SPEC_CHARACTERS = 10**6
SPEC_DEPTH = 8
REPLY_CHARACTERS = 10**6
RESPONSE_BYTES = 2**24  # all that a server sends for one call
ANSWER_CHARACTERS = 20_000  # the part of a reply that is read as JSON
MESSAGES = 20  # from one player before one round
MESSAGE_CHARACTERS = 500
LOG_BYTES = 2**30
LOG_ROWS = 3 * 10**6
LOG_CELL_CHARACTERS = 10**7
LOG_LINE_CHARACTERS = 3 * 10**7
FILE_BYTES = 2**26  # experiment files, policy tables and prompt templates
