"""A proxy on loopback for every link between roles, which counts bytes and breaks on cue."""

import select
import socket
import threading
import time
from contextlib import suppress


class Network:
    def __init__(self, addresses, diallers):
        self.routes = {dialler: {} for dialler in diallers}  # for each, where it finds the others
        self.idle_limit = None  # seconds after which a router forgets a quiet connection
        self._lock, self._is_closed, self._listeners = threading.Lock(), False, {}
        self.heal()
        for dialler in diallers:
            for target in addresses.keys() - {dialler}:
                listener = socket.create_server(("127.0.0.1", 0))
                self.routes[dialler][addresses[target]] = f"127.0.0.1:{listener.getsockname()[1]}"
                self._listeners[listener] = {dialler, target}, addresses[target]
        threading.Thread(target=self._accept, daemon=True).start()

    def heal(self):
        self.arm(None, None, None, None)

    def arm(self, victim, fault, after_bytes, on_cue):
        """Once the victim's links have carried that much, it calls `on_cue`, and then they are
        "cut", "silenced", "corrupted" or "delayed". Any other fault leaves them as they are."""
        with self._lock:
            self._victim, self._fault, self._cue, self._on_cue = victim, fault, after_bytes, on_cue
            self.carried, self.cued_at, self._hits = {}, None, 0

    def close(self):
        self._is_closed = True

    def _accept(self):
        while not self._is_closed:
            for listener in select.select(self._listeners, [], [], 0.05)[0]:
                arguments = listener.accept()[0], *self._listeners[listener]
                threading.Thread(target=self._serve, args=arguments, daemon=True).start()
        for listener in self._listeners:
            listener.close()

    def _serve(self, caller, roles, address):
        host, port = address.split(":")
        with suppress(OSError), caller, socket.create_connection((host, int(port))) as callee:
            link = {"roles": roles, "heard_at": time.monotonic()}
            for end in (caller, callee):
                end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            back = threading.Thread(target=self._carry, args=(callee, caller, link), daemon=True)
            back.start()
            self._carry(caller, callee, link)
            back.join()

    def _fault_of(self, roles, size=0):
        with self._lock:
            for role in roles:
                self.carried[role] = self.carried.get(role, 0) + size
            if self._victim not in roles or self.carried[self._victim] < self._cue:
                return None
            if self.cued_at is None:
                self.cued_at = time.monotonic()
                self._on_cue()
            self._hits += size > 0
            is_spent = self._hits > {"corrupted": 1, "delayed": 4}.get(self._fault, self._hits)
            return None if is_spent else self._fault

    def _carry(self, source, target, link):
        try:
            while not self._is_closed:
                is_ready = select.select([source], [], [], 0.05)[0]
                data = source.recv(16384) if is_ready else b""
                fault = self._fault_of(link["roles"], len(data))
                if fault == "cut" or time.monotonic() - link["heard_at"] > (self.idle_limit or 1e9):
                    break
                while fault == "silenced" and not self._is_closed:  # not even an end gets through
                    time.sleep(0.05)
                if is_ready and not data:
                    return target.shutdown(socket.SHUT_WR)
                if data and fault == "corrupted":
                    middle = len(data) // 2
                    data = data[:middle] + bytes([data[middle] ^ 4]) + data[middle + 1 :]
                if data:
                    time.sleep(0.3 if fault == "delayed" else 0)
                    link["heard_at"] = time.monotonic()
                    target.sendall(data)
        except OSError:
            pass
        for end in (source, target):
            with suppress(OSError):
                end.shutdown(socket.SHUT_RDWR)
