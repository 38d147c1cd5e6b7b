"""What the commands make of sources: text, a compass, a picture or a bag."""
