"""A user's own game with hidden state: one seat of OpenSpiel's Kuhn poker, against a fixed policy.

What the player does not know, y, is the hidden history: here, the other's card. μ is the posterior over
those histories. An episode's lookahead regret is, on average, what a best response would win beyond
what the player wins.
"""

from collections import defaultdict

import gymnasium as gym
import numpy as np
import pyspiel

from regret_envs import Situation

GAME = pyspiel.load_game("kuhn_poker")
ACTIONS = (0, 1)  # pass and bet


class KuhnPoker(gym.Env):
    """`opponent` is any OpenSpiel policy. A step is one decision of the player in `seat`."""

    action_space = gym.spaces.Discrete(len(ACTIONS))
    observation_space = gym.spaces.Box(0, 1, (GAME.information_state_tensor_size(),))

    def __init__(self, seat, opponent):
        self.seat, self.opponent = seat, opponent
        # For each thing that the player may know: the histories that fit it, and the chance of each.
        self.histories = defaultdict(list)
        self._list_histories(GAME.new_initial_state(), 1.0)

    # The game.

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.state = GAME.new_initial_state()
        return self._play_the_others(), {}

    def step(self, action):
        self.state.apply_action(int(action))
        observation = self._play_the_others()
        return observation, self.state.player_return(self.seat), self.state.is_terminal(), False, {}

    def _play_the_others(self):
        """Deal, and let the opponent move, until it is the player's turn or the hand is over."""
        while not self.state.is_terminal() and self.state.current_player() != self.seat:
            moves, chances = zip(*self._others_moves(self.state), strict=True)
            self.state.apply_action(self.np_random.choice(moves, p=chances))
        return np.array(self.state.information_state_tensor(self.seat), np.float32)

    def _others_moves(self, state):
        if state.is_chance_node():
            return state.chance_outcomes()
        return self.opponent.action_probabilities(state).items()

    # What the certificate asks for.

    def situation(self, agent=None):
        """The expected reward of this step, for each action and hidden history, and the posterior."""
        chances = self._chances(self.state)
        return Situation(self._table(self.state, afterwards=lambda state: 0.0), chances / chances.sum())

    def lookahead_payoffs(self):
        """The same table, plus what a best response wins afterwards."""
        return self._table(self.state, afterwards=self._best_response_value)

    def _best_response_value(self, state):
        """A best response cannot see the other's card, so it picks one action for all that it might be."""
        best = np.argmax(self._table(state, self._best_response_value) @ self._chances(state))
        return self._value(state.child(best), self._best_response_value)

    def _table(self, state, afterwards):
        hidden = [history for history, _ in self.histories[state.information_state_string()]]
        return np.array([[self._value(y.child(action), afterwards) for y in hidden] for action in ACTIONS])

    def _chances(self, state):
        return np.array([chance for _, chance in self.histories[state.information_state_string()]])

    def _value(self, state, afterwards):
        """The expected winnings from `state`. `afterwards` values the player's next turn."""
        if state.is_terminal():
            return state.player_return(self.seat)
        if state.current_player() == self.seat:
            return afterwards(state)
        return sum(p * self._value(state.child(move), afterwards) for move, p in self._others_moves(state))

    def _list_histories(self, state, chance):
        if state.current_player() == self.seat:
            self.histories[state.information_state_string()].append((state, chance))
            # The player knows its own moves, so their probabilities drop out of the posterior.
            for action in ACTIONS:
                self._list_histories(state.child(action), chance)
        elif not state.is_terminal():
            for move, p in self._others_moves(state):
                self._list_histories(state.child(move), chance * p)
