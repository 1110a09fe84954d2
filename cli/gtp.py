"""`muzero gtp`"""

from ..inference.protocols.gtp import GtpSession
from .main import COMMANDS
from .protocol import protocol_command

command = protocol_command(GtpSession, COMMANDS["gtp"])
