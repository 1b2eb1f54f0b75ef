"""Tests of berth against the real programs whose behaviour it predicts."""
