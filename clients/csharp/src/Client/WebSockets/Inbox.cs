using System;
using System.Threading;

namespace Worldmesh
{
    /// <summary>
    /// Passes messages from the thread that reads them to the one that polls, in two buffers that change places.
    /// </summary>
    internal sealed class Inbox
    {
        private readonly object _gate = new();
        private ByteWriter _filling = new(16 << 10);
        private ByteWriter _taking = new(16 << 10);
        private int _taken;
        private bool _isAbandoned;

        /// <summary>For a game that does not poll, it drops datagrams, and in the end waits.</summary>
        public void Put(ReadOnlySpan<byte> message)
        {
            lock (_gate)
            {
                if (message[0] == WebSocketMessages.Datagram && _filling.Length > WebSocketMessages.BackloggedBytes)
                {
                    return;
                }
                while (_filling.Length > WebSocketMessages.MaxQueuedBytes && !_isAbandoned) Monitor.Wait(_gate);
                if (!_isAbandoned) _filling.Bytes(message);
            }
        }

        /// <summary>The next message, which is valid until the next call. It is empty if none waits.</summary>
        public ReadOnlySpan<byte> Take()
        {
            if (_taken == _taking.Length)
            {
                lock (_gate)
                {
                    (_filling, _taking) = (_taking.Clear(), _filling);
                    _taken = 0;
                    if (_taking.Length == 0) return default;
                    Monitor.Pulse(_gate);
                }
            }
            var from = new ByteReader(_taking.Written.Slice(_taken));
            var message = from.Bytes();
            _taken = _taking.Length - from.BytesLeft;
            return message;
        }

        /// <summary>No one will take any more.</summary>
        public void Abandon()
        {
            lock (_gate)
            {
                _isAbandoned = true;
                Monitor.Pulse(_gate);
            }
        }
    }
}
