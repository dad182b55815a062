"""From episodes as they were recorded to transitions of one step."""
