"""The functions behind the commands. `berth` exports them."""
