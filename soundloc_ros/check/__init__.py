"""Is the array wired as its file says, and what can its geometry resolve?"""
