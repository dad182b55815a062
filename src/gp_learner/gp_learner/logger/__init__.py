"""The logger: from states to transitions, on a topic and in a bag."""
