"""PPO against tit-for-tat, certified on every step by one added argument."""

from stable_baselines3 import PPO

from regret_envs.wrappers import CertificateCallback, NativeVecEnv

env = NativeVecEnv("RegretEnvs/PrisonersDilemma-v0", num_envs=16, opponent="tft")
# Once play is good, normalised advantages are only noise, which can undo the learning.
settings = {"n_steps": 40, "batch_size": 320, "normalize_advantage": False}
model = PPO("MlpPolicy", env, learning_rate=3e-3, seed=0, **settings)

certificate = CertificateCallback()
model.learn(30_000, callback=certificate)

for row in certificate.curve[::9]:
    print(
        f"step {row['timesteps']:>6}: return {row['episode_reward']:.1f}, "
        f"one-step regret {row['episode_regret']:.1f}, lookahead regret {row['episode_lookahead_regret']:.1f}"
    )
