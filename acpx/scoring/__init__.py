"""From the rollout of one trial to the scores of genomes x trials, fast. Every XLA trick of the rollout is here."""
