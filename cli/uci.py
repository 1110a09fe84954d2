"""`muzero uci`"""

from ..inference.protocols.uci import UciSession
from .main import COMMANDS
from .protocol import protocol_command

command = protocol_command(UciSession, COMMANDS["uci"])
