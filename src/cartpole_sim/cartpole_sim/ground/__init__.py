"""The proving ground: seeded rigs that nobody tuned to, and recordings of them."""
