"""How far apart two numbers may be and still tie. Rounding must never count as a mistake.

Two actions tie if their values are within 10⁻⁹·L + 10⁻¹²·max|R|. One huge payoff would stretch that over real
differences between the other actions. So for no two actions may the tolerance exceed

    10⁻⁶·(their least difference in a column, other than 0) + 10⁻¹²·(their largest payoff in size).
"""

OF_STAKES = 1e-9
OF_SIZE = 1e-12
OF_LEAST_DIFFERENCE = 1e-6
TIE = 1 + OF_STAKES  # for two amounts that are not negative: one is larger only if it exceeds TIE × the other
