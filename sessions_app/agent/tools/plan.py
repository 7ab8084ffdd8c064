"""The todo_write tool."""

from msgspec import Struct

from sessions_app.context import prompts
from sessions_app.context.errors import Refused
from sessions_app.context.events import Plan, Todo

from .base import STRING, Outcome, Tool, Use, one_of, spec

MAX_PLAN_CHARS = 20_000


class Arguments(Struct):
    todos: tuple[Todo, ...]
    goal: str = ""


def check_plan(plan: Plan) -> None:
    size = len(prompts.describe_plan(plan))
    if size > MAX_PLAN_CHARS:
        raise Refused(f"That plan has {size} characters, and the limit is {MAX_PLAN_CHARS}.")


def run(use: Use, arguments: Arguments) -> Outcome:
    current = use.state.standing.plan
    plan = Plan(goal=arguments.goal or (current.goal if current else ""), todos=arguments.todos)
    check_plan(plan)
    done = sum(todo.status == "completed" for todo in plan.todos)
    return Outcome(f"Plan saved: {done} of {len(plan.todos)} done.", (plan,))


TODO_WRITE = Tool(
    spec(
        "todo_write",
        "Replace your plan, for a task of many steps.",
        "todos",
        goal=STRING,
        todos={
            "type": "array",
            "items": {
                "type": "object",
                "properties": {
                    "content": STRING,
                    "status": one_of("pending", "in_progress", "completed"),
                },
                "required": ["content", "status"],
            },
        },
    ),
    Arguments,
    run,
)
