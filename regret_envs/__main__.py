"""`python -m regret_envs` is `regret-envs`."""

from regret_envs.cli import main

if __name__ == "__main__":
    raise SystemExit(main())
