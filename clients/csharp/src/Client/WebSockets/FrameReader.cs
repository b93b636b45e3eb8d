using System;
using System.IO;

namespace Worldmesh
{
    internal enum Opcode { Continuation, Text, Binary, Close = 8, Ping, Pong }

    /// <summary>Reads a server's WebSocket frames from a blocking stream, and joins those of one message.</summary>
    internal sealed class FrameReader
    {
        private const int MaxControlBytes = 125;

        private readonly Stream _stream;
        private readonly byte[] _buffer = new byte[16 << 10];
        private readonly ByteWriter _message = new(4096);
        private readonly ByteWriter _control = new();
        private int _start;
        private int _end;
        /// <summary>That of the message whose last frame has yet to come.</summary>
        private Opcode? _unfinished;

        public FrameReader(Stream stream) => _stream = stream;

        /// <summary>
        /// Waits for the next whole message or control frame, whose content is valid until the next call.
        /// </summary>
        /// <exception cref="ProtocolException">A frame is malformed, or a message is too long.</exception>
        public Opcode Read(out ReadOnlySpan<byte> content)
        {
            while (true)
            {
                int head = ReadByte();
                bool isLast = (head & 0x80) != 0;
                // The reserved bits stay in, so that any of them makes the opcode unknown.
                var opcode = (Opcode)(head & 0x7f);
                ulong length = ReadLength();
                if (opcode is Opcode.Close or Opcode.Ping or Opcode.Pong && isLast && length <= MaxControlBytes)
                {
                    ReadInto(_control.Clear(), (int)length);
                    content = _control.Written;
                    return opcode;
                }

                bool isExpected = _unfinished == null
                    ? opcode is Opcode.Text or Opcode.Binary
                    : opcode == Opcode.Continuation;
                if (!isExpected) throw new ProtocolException("a WebSocket frame is malformed");
                if (_unfinished == null) _message.Clear();
                if (length > (ulong)(WebSocketMessages.MaxBytes - _message.Length))
                {
                    throw new ProtocolException(
                        $"a WebSocket message is over the limit of {WebSocketMessages.MaxBytes} bytes");
                }
                ReadInto(_message, (int)length);
                opcode = _unfinished ?? opcode;
                _unfinished = isLast ? null : opcode;
                content = _message.Written;
                if (isLast) return opcode;
            }
        }

        private ulong ReadLength()
        {
            int first = ReadByte();
            if (first > 127) throw new ProtocolException("a server's WebSocket frame is masked");
            if (first < 126) return (ulong)first;
            ulong length = 0;
            for (int left = first == 126 ? 2 : 8; left > 0; left--) length = length << 8 | ReadByte();
            return length;
        }

        private byte ReadByte()
        {
            Fill();
            return _buffer[_start++];
        }

        private void ReadInto(ByteWriter to, int count)
        {
            while (count > 0)
            {
                Fill();
                int taken = Math.Min(count, _end - _start);
                to.Raw(_buffer.AsSpan(_start, taken));
                _start += taken;
                count -= taken;
            }
        }

        private void Fill()
        {
            if (_start < _end) return;
            _start = 0;
            _end = _stream.Read(_buffer, 0, _buffer.Length);
            if (_end == 0) throw new EndOfStreamException("the connection has ended");
        }
    }
}
