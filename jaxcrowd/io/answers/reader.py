"""What reading needs from a kind of answer."""


class AnswerReader:
    name: str
