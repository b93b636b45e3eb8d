// The browser's half of BrowserTransport.cs. It calls nothing in C#: messages wait here until the game polls.
// It is ES5, which is all that Unity 2021's Emscripten reads.

var WorldmeshLibrary = {
  $worldmesh: {
    OPENING: 0, OPEN: 1, CLOSED: 2,
    STREAM: 0, DATAGRAM: 1,
    // In place of a close code.
    LOST: 0, OVERSIZED: -1,
    // The close code with which the body waits for a resume.
    LEAVING: 4001,
    links: {},
    nextId: 1,

    end: function (link, code, reason) {
      if (link.state === worldmesh.CLOSED) return;
      link.state = worldmesh.CLOSED;
      link.code = code;
      link.reason = reason;
    },

    giveUp: function (link, reason) {
      worldmesh.end(link, worldmesh.LOST, reason);
      link.socket.close(worldmesh.LEAVING);
    },
  },

  WorldmeshDial: function (url, maxBytes, backloggedBytes, maxQueuedBytes) {
    var address = UTF8ToString(url);
    var link = { state: worldmesh.OPENING, socket: null, inbox: [], queuedBytes: 0, code: worldmesh.LOST, reason: "" };
    var id = worldmesh.nextId++;
    worldmesh.links[id] = link;
    try {
      link.socket = new WebSocket(address);
    } catch (error) {
      // So it is when an HTTPS page dials ws://.
      worldmesh.end(link, worldmesh.LOST, error.message);
      return id;
    }
    link.socket.binaryType = "arraybuffer";
    link.socket.onopen = function () {
      if (link.state === worldmesh.OPENING) link.state = worldmesh.OPEN;
    };
    link.socket.onclose = function (event) {
      worldmesh.end(link, event.code, link.state === worldmesh.OPENING ? address + " cannot be reached" : event.reason);
    };
    link.socket.onmessage = function (event) {
      if (link.state !== worldmesh.OPEN || typeof event.data === "string") return;
      var message = new Uint8Array(event.data);
      if (message.length > maxBytes) {
        worldmesh.end(link, worldmesh.OVERSIZED, "a WebSocket message is over the limit of " + maxBytes + " bytes");
      } else if (link.queuedBytes > maxQueuedBytes) {
        worldmesh.giveUp(link, "the game has not polled for too long");
      } else if (message.length > 0 && (message[0] !== worldmesh.DATAGRAM || link.queuedBytes <= backloggedBytes)) {
        link.inbox.push(message);
        link.queuedBytes += message.length;
      }
    };
    return id;
  },

  WorldmeshState: function (id) {
    return worldmesh.links[id].state;
  },

  // Returns the next message's length, or 0 if none waits. One that is longer than the capacity stays.
  WorldmeshTake: function (id, buffer, capacity) {
    var link = worldmesh.links[id];
    var length = link.inbox.length > 0 ? link.inbox[0].length : 0;
    if (length === 0 || length > capacity) return length;
    HEAPU8.set(link.inbox.shift(), buffer >>> 0);
    link.queuedBytes -= length;
    return length;
  },

  // With too much waiting to leave, a datagram is dropped, and the stream ends the connection.
  WorldmeshSend: function (id, way, bytes, length, maxBuffered) {
    var link = worldmesh.links[id];
    if (link.state !== worldmesh.OPEN) return;
    if (link.socket.bufferedAmount >= maxBuffered) {
      if (way === worldmesh.STREAM) worldmesh.giveUp(link, "the gateway does not read what it is sent");
      return;
    }
    var message = new Uint8Array(1 + length);
    message[0] = way;
    message.set(HEAPU8.subarray(bytes >>> 0, (bytes >>> 0) + length), 1);
    link.socket.send(message);
  },

  WorldmeshCloseCode: function (id) {
    return worldmesh.links[id].code;
  },

  // Writes why it has closed, in UTF-8, and returns the length of that.
  WorldmeshReason: function (id, buffer, capacity) {
    var reason = new TextEncoder().encode(worldmesh.links[id].reason).subarray(0, capacity);
    HEAPU8.set(reason, buffer >>> 0);
    return reason.length;
  },

  WorldmeshClose: function (id, code) {
    var link = worldmesh.links[id];
    delete worldmesh.links[id];
    worldmesh.end(link, worldmesh.LOST, "");
    if (link.socket) link.socket.close(code);
  },
};

autoAddDeps(WorldmeshLibrary, "$worldmesh");
mergeInto(LibraryManager.library, WorldmeshLibrary);
