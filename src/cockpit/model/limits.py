"""Sizes past which input is refused or cut. All are far above real use."""

MB = 1024 * 1024

INPUT_FILE = 1 * MB  # a config, a contract, a theme, a file in the hub's drop folder
BACKLOG = 32 * MB  # a checklist, or another tool's backlog
ATTACHMENT = 20 * MB  # one file attached to a task
RESULT = 1 * MB  # an agent's result
TASK_TEXT = 100_000  # the characters of a task, a reason or a nudge
EVENT_LINE = 32 * MB  # one line from an agent
LOG = 256 * MB  # one fire's log
DIFF = 20 * MB  # one candidate's diff
REPORT = 64 * MB  # a JUnit report
OUTPUT = 256 * 1024  # what is kept of one command's output
