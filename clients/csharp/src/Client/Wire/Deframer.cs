using System;

namespace Worldmesh
{
    /// <summary>
    /// Gathers the stream's bytes into messages, and Fragments into Changes. Memory grows only as bytes arrive.
    /// </summary>
    internal sealed class Deframer
    {
        public const int MaxMessageBytes = 1 << 20;

        private readonly ByteWriter _buffer = new(4096);
        private readonly ByteWriter _fragments = new();
        private int _bytesRead;

        public void Push(ReadOnlySpan<byte> bytes)
        {
            if (_bytesRead > 0) _buffer.Drop(_bytesRead);
            _bytesRead = 0;
            _buffer.Raw(bytes);
        }

        /// <summary>
        /// Gives the next whole message, which is valid until the next push. One that is too long is refused by its
        /// length alone.
        /// </summary>
        public bool TryPop(out byte tag, out ByteReader content)
        {
            tag = 0;
            content = default;
            var unread = _buffer.Written.Slice(_bytesRead);
            if (!HasLength(unread)) return false;
            var from = new ByteReader(unread);
            tag = from.U8();
            long length = from.Uint();
            CheckSize(length);
            if (length > from.BytesLeft) return false;
            content = new ByteReader(from.Take(length));
            _bytesRead = _buffer.Length - from.BytesLeft;
            return true;
        }

        public void AddFragment(ReadOnlySpan<byte> piece)
        {
            CheckSize(_fragments.Length + piece.Length);
            _fragments.Raw(piece);
        }

        /// <summary>The result is valid until the next fragment.</summary>
        public ByteReader TakeFragments()
        {
            var whole = _fragments.Written;
            _fragments.Clear();
            return new ByteReader(whole);
        }

        private static bool HasLength(ReadOnlySpan<byte> message)
        {
            for (int place = 1; place < message.Length; place++)
            {
                if (message[place] < 0x80 || place == ByteReader.MaxUintBytes) return true;
            }
            return false;
        }

        private static void CheckSize(long bytes)
        {
            if (bytes > MaxMessageBytes)
            {
                throw new ProtocolException($"a message of {bytes} bytes is over the limit of {MaxMessageBytes}");
            }
        }
    }
}
