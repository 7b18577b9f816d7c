"""Text and conversations as page images, with no browser and no system fonts."""
