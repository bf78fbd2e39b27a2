"""What a user can do, written once for the CLI, MCP, chat and the web page. Also the Python API.

from runner.ops import Session, running, schedules

session = Session(".octo")
schedules.add(session, {"schedule": "every 2h", "command": "./backup.sh"})
running.tick(session)
"""

from runner.ops.session import Session

__all__ = ["Session"]
