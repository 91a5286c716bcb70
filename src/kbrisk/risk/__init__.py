"""Risk metrics, rules, scorers and adaptation."""
