"""`runner connect`: a phone's channel, written into the home folder for every workspace."""

import os
import re
import secrets
import time
from pathlib import Path
from typing import Any

import tomlkit
from dotenv import set_key
from msgspec import Struct
from tomlkit.exceptions import TOMLKitError

from runner import peek
from runner.core.config import Config
from runner.core.errors import Invalid, RunnerError
from runner.core.job import digest
from runner.core.variables import CHAT_VARIABLE, RUN_VARIABLE
from runner.delivery import channels, projects, services, targets
from runner.delivery.failure import Undelivered
from runner.delivery.services import address, ntfy
from runner.delivery.services.contract import Cursors, Incoming, Post
from runner.delivery.services.telegram import Telegram
from runner.ops.limits import Refused
from runner.system import durable, home
from runner.system.secrets import Secrets, user_folder

PATIENCE = 300
_TOKEN = re.compile(r"\d{5,}:[\w-]{20,}")
_GREETING = "Connected. Results, reminders and requests will arrive here."


class Link(Struct):
    """A channel as it will be saved. Its URL and its senders name the variables."""

    name: str
    url: str
    variables: dict[str, str]
    senders: list[str]


class Pairing(Struct):
    name: str
    token: str
    username: str
    code: str

    @property
    def link(self) -> str:
        """Opening it and pressing Start sends the code."""
        return f"https://t.me/{self.username}?start={self.code}"


def begin_telegram(name: str, pasted: str) -> Pairing:
    """`pasted` may be BotFather's whole message."""
    if not (token := _TOKEN.search(pasted)):
        raise Invalid("That is no bot token. @BotFather gives one like 123456789:AAE…, after /newbot.")
    _check_free(_telegram_link(name, token[0], ""))
    try:
        profile = _bot(name, token[0]).profile
    except Undelivered as error:
        text = "Telegram does not accept that token." if error.lasting else str(error)
        raise RunnerError(text.replace(token[0], "…")) from None
    return Pairing(name, token[0], profile.username, f"{secrets.randbelow(10**8):08}")


def finish_telegram(pairing: Pairing, patience: float = PATIENCE) -> Link:
    """Wait for the code. Whoever sends it, in a private chat, becomes the one listed sender."""
    bot = _bot(pairing.name, pairing.token)
    folder = projects.bots_folder() / digest(bot.account)
    user_folder().mkdir(mode=0o700, parents=True, exist_ok=True)
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    with peek.Turn(str(folder)) as mine:
        if not mine:
            raise RunnerError("A running `runner serve` reads this bot. Stop it while you connect.")
        # Reading past a message discards it, and a workspace that has joined this bot may be waiting for it.
        sender = _await_code(bot, pairing.code, patience, may_discard=not projects.members(folder)).sender
    link = _telegram_link(pairing.name, pairing.token, sender)
    _save(link)
    bot.send(sender, Post(title="", text=f"{_GREETING} /help lists what you can ask."))
    return link


def _await_code(bot: Telegram, code: str, patience: float, may_discard: bool) -> Incoming:
    deadline = time.monotonic() + patience
    cursors: Cursors = {}
    while (left := deadline - time.monotonic()) > 0:
        try:
            arrived, after = bot.receive(bot.http(), {}, cursors, min(left, 20))
        except Undelivered as error:
            if error.lasting:
                raise
            arrived, after = [], cursors
        cursors = after if may_discard else {}
        for incoming in arrived:
            if incoming.text.split()[-1:] == [code] and not (incoming.overheard or incoming.forwarded):
                bot.receive(bot.http(), {}, cursors, 0)
                return incoming
        time.sleep(1)
    raise RunnerError("The code did not arrive, so nothing was saved. Run `runner connect` again.")


def connect_ntfy(name: str, server: str) -> tuple[Link, str]:
    """Make a topic that no one can guess. Also returns the address to subscribe to."""
    if not (place := re.fullmatch(r"(?:(https?)://)?([\w.-]+(?::\d+)?)/?", server)):
        raise Invalid(f'"{server}" is no server. Write it like https://ntfy.example.org.')
    scheme, host, variable = place[1] or "https", place[2], _variable(name, "TOPIC")
    url = f"{'ntfys' if scheme == 'https' else 'ntfy'}://{host}/${{{variable}}}"
    link = Link(name, url, {variable: f"runner-{secrets.token_hex(16)}"}, [ntfy.BUTTONS, ntfy.TYPED])
    _check_free(link)
    # A second run shows the same topic, for another phone.
    topic = link.variables[variable] = _environment().get(variable) or link.variables[variable]
    known = Secrets(Config(), os.environ | link.variables)
    try:
        services.connect(name, known.expand(url), known.env).send(topic, Post(title="", text=_GREETING))
    except Undelivered as error:
        raise RunnerError(f"{channels.hide(str(error), topic, known)} Nothing was saved.") from None
    _save(link)
    return link, f"{scheme}://{host}/{topic}"


def _bot(name: str, token: str) -> Telegram:
    return Telegram(address.parse(name, f"tgram://{token}"), _environment())


def _environment() -> dict[str, str]:
    return Secrets(Config()).env


def _variable(name: str, part: str) -> str:
    return f"{name.upper().replace('-', '_')}_{part}"


def _telegram_link(name: str, token: str, user: str) -> Link:
    """A user's id is also the id of their private chat with the bot."""
    token_name, chat_name = _variable(name, "TOKEN"), _variable(name, "CHAT")
    url = f"tgram://${{{token_name}}}/${{{chat_name}}}"
    return Link(name, url, {token_name: token, chat_name: user}, [f"${{{chat_name}}}"])


def _check_free(link: Link) -> None:
    """Only what an earlier `connect` wrote is ever replaced."""
    if os.environ.get(RUN_VARIABLE) or os.environ.get(CHAT_VARIABLE):
        raise Refused("Only the person can connect a channel, at a terminal.")
    if not re.fullmatch(r"[A-Za-z][\w-]*", link.name, re.ASCII) or link.name in targets.BUILT_IN:
        raise Invalid(f'"{link.name}" cannot be the name of a channel. Choose one word, such as phone.')
    written = _read_config().get("channels", {}).get(link.name)
    if written not in (None, link.url):
        raise Invalid(f'{home.config_path()} has a channel "{link.name}". Choose another with --name.')
    if not written and (taken := link.variables.keys() & _environment().keys()):
        raise Invalid(f"{min(taken)} is set already. Choose another name for the channel with --name.")


def _read_config() -> Any:
    path = home.config_path()
    try:
        return tomlkit.parse(path.read_bytes().decode("utf-8-sig") if path.exists() else "")
    except (TOMLKitError, UnicodeDecodeError) as error:
        raise RunnerError(f"{path} cannot be read: {error}. Mend it first.") from None


def _save(link: Link) -> None:
    """The secrets come first, so that no tick sees a channel without them."""
    user_folder().mkdir(mode=0o700, parents=True, exist_ok=True)
    env = Path(os.path.realpath(user_folder() / "env"))
    env.touch(mode=0o600)
    for name, value in link.variables.items():
        set_key(env, name, value, quote_mode="never")
    config = _read_config()
    default = config.get("deliver", [targets.LOCAL])
    default = [default] if isinstance(default, str) else default
    if link.name not in default:
        default.append(link.name)
        config["deliver"] = default
    config.setdefault("channels", {})[link.name] = link.url
    senders = config.setdefault("chat", tomlkit.table(is_super_table=True)).setdefault("senders", {})
    senders.setdefault(link.name, link.senders)
    durable.replace(home.config_path(), tomlkit.dumps(config).encode())


def overridden(link: Link, config: Config) -> str:
    """Why a workspace with these settings would not use the new channel, or nothing."""
    if config.channels.get(link.name, link.url) != link.url:
        return f'This workspace has its own channel "{link.name}", which wins here.'
    if link.name not in config.deliver:
        return f'This workspace sets its own deliver. Add "{link.name}" to it in config.toml.'
    return ""
