"""What a generator is asked, and the paraphrase within what it answers."""

import re

INSTRUCTION = (
    "Rewrite each sentence in different words. Keep exactly its meaning, even if it is vague or "
    "wrong, and add nothing. Reply with the rewritten sentence only."
)
# Worked examples, on subjects that no theory-of-mind test uses. Small models need them.
EXAMPLES = (
    ("because the bus was late and she was cold", "Since the bus came late and she felt chilly."),
    ("He doesnt like noise so he shuts the door", "He closes the door as he dislikes noise."),
    ("so they could get a bigger table", "In order for them to have a larger table."),
    ("She thought the shop was still open.", "She believed that the store was open still."),
)


def chat_for(original: str) -> list[dict[str, str]]:
    """The stimulus is not shown, so that the generator cannot improve on the answer.

    There is no system message, which some models' templates refuse.
    """
    chat = []
    for example, rewritten in EXAMPLES:
        chat += [("user", f"Rewrite: {example}"), ("assistant", rewritten)]
    chat.append(("user", f"Rewrite: {' '.join(original.split())}"))
    chat[0] = ("user", f"{INSTRUCTION}\n\n{chat[0][1]}")
    return [{"role": role, "content": content} for role, content in chat]


def paraphrase_in(reply: str) -> str:
    """The reply without reasoning, a preamble, later paragraphs or enclosing quotes."""
    reply = re.sub(r"(?s)^.*</think>", "", reply)
    lines = [line.strip() for line in reply.splitlines() if line.strip()]
    first = next((line for line in lines if not line.endswith(":")), "")
    first = re.sub(r"(?i)^(rewrite|rewritten( sentence)?|paraphrase): *", "", first)
    first = re.sub(r'^["“]([^"“”]*)["”]$', r"\1", first)
    return "".join(filter(str.isprintable, " ".join(first.split())))
