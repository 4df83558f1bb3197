"""A throwaway MQTT broker."""

import threading
from contextlib import contextmanager

from paho.mqtt import publish
from paho.mqtt.client import CallbackAPIVersion, Client

from tests.support.processes import ServerProcess, find_program


class Mosquitto(ServerProcess):
    """`login` is a (username, password) to demand; `identity` turns on TLS; `options` are further config lines."""

    def __init__(self, login=None, identity=None, options=()):
        super().__init__()
        self._login = login
        self._identity = identity
        self._options = options
        self.url = f"{'mqtts' if identity else 'mqtt'}://127.0.0.1:{self.port}"

    def prepare(self):
        lines = [f"listener {self.port} 127.0.0.1", f"allow_anonymous {str(not self._login).lower()}", *self._options]
        if self._login:
            self.run(find_program("mosquitto_passwd"), "-b", "-c", "passwords", *self._login)
            lines.append("password_file passwords")
        if self._identity:
            for option, name in (("certfile", "cert"), ("keyfile", "key"), ("cafile", "ca")):
                lines.append(f"{option} {self.write(name, getattr(self._identity, name).read_text())}")
        self.write("mosquitto.conf", "\n".join(lines) + "\n")

    def command(self):
        return [find_program("mosquitto"), "-c", "mosquitto.conf"]

    def publish(self, topic, payload, retain=False):
        self.publish_all([(topic, payload)], retain)

    def publish_all(self, messages, retain=False):
        publish.multiple(
            [(topic, payload, 1, retain) for topic, payload in messages],
            "127.0.0.1",
            self.port,
            auth=self._login and dict(zip(("username", "password"), self._login, strict=True)),
            tls=self._identity and {"ca_certs": str(self._identity.ca)},
        )

    @contextmanager
    def listen(self, topic="#"):
        """A list that fills with the messages that arrive, each with `topic`, `payload`, `qos` and `retain`."""
        messages, subscribed = [], threading.Event()
        client = Client(CallbackAPIVersion.VERSION2)
        if self._login:
            client.username_pw_set(*self._login)
        client.on_connect = lambda client, *_: client.subscribe(topic, qos=1)
        client.on_subscribe = lambda *_: subscribed.set()
        client.on_message = lambda _client, _data, message: messages.append(message)
        client.connect("127.0.0.1", self.port)
        client.loop_start()
        try:
            assert subscribed.wait(30)
            yield messages
        finally:
            client.disconnect()
            client.loop_stop()
