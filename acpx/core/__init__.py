"""The protocols, the agent that wraps any controller, and the rollout of one agent in one trial."""
