using System;
using System.IO;
using System.Security.Cryptography;
using System.Threading;

namespace Worldmesh
{
    /// <summary>Queues a client's WebSocket frames from any thread, for one thread to write.</summary>
    internal sealed class FrameWriter
    {
        private const int MaskBytes = 4;

        private readonly object _gate = new();
        /// <summary>Masks must be unpredictable. They are fetched in bulk, since a fetch may allocate.</summary>
        private readonly byte[] _masks = new byte[4096];
        private int _masksLeft;
        private ByteWriter _queued = new(4096);
        private ByteWriter _writing = new(4096);
        private bool _isFinished;

        public int QueuedBytes
        {
            get
            {
                lock (_gate) return _queued.Length;
            }
        }

        /// <summary>
        /// Queues a frame of under 64 KiB, whose content is the two spans in a row. Nothing follows a Close.
        /// </summary>
        public void Enqueue(Opcode opcode, ReadOnlySpan<byte> head, ReadOnlySpan<byte> rest = default)
        {
            lock (_gate)
            {
                if (_isFinished) return;
                int length = head.Length + rest.Length;
                _queued.U8(0x80 | (int)opcode).U8(0x80 | Math.Min(length, 126));
                if (length >= 126) _queued.BigEndian((ulong)length, 2);
                var mask = NextMask();
                var content = _queued.Raw(mask).Raw(head).Raw(rest).Written.Slice(_queued.Length - length);
                for (int place = 0; place < length; place++) content[place] ^= mask[place % MaskBytes];
                _isFinished = opcode == Opcode.Close;
                Monitor.Pulse(_gate);
            }
        }

        /// <summary>Writes frames as they are queued, until it has written a Close.</summary>
        public void WriteAll(Stream stream)
        {
            for (bool isLast = false; !isLast;)
            {
                lock (_gate)
                {
                    while (_queued.Length == 0) Monitor.Wait(_gate);
                    (_queued, _writing) = (_writing.Clear(), _queued);
                    isLast = _isFinished;
                }
                _writing.WriteTo(stream);
            }
        }

        private ReadOnlySpan<byte> NextMask()
        {
            if (_masksLeft == 0)
            {
                RandomNumberGenerator.Fill(_masks);
                _masksLeft = _masks.Length;
            }
            _masksLeft -= MaskBytes;
            return _masks.AsSpan(_masksLeft, MaskBytes);
        }
    }
}
