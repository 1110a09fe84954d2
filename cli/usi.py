"""`muzero usi`"""

from ..inference.protocols.usi import UsiSession
from .main import COMMANDS
from .protocol import protocol_command

command = protocol_command(UsiSession, COMMANDS["usi"])
