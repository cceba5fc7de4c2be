"""The checks that stored trials pass before they are used again."""
