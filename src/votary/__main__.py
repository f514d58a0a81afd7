"""`python -m votary`."""

from votary.cli import main

if __name__ == "__main__":
    main()
