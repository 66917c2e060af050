"""What the native module raises."""


class CompileError(Exception):
    """The input is wrong or not supported. `line` is 0 if no single line is at fault."""

    def __init__(self, file: str, line: int, cause: str) -> None:
        super().__init__(file, line, cause)
        self.file, self.line, self.cause = file, line, cause

    def __str__(self) -> str:
        return f"{self.file}:{self.line}: {self.cause}" if self.line else f"{self.file}: {self.cause}"
