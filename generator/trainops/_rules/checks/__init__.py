"""One rule is one function, with its page in its docstring. Every module below this folder is searched for them."""
