using System;
using System.Collections.Generic;

namespace Worldmesh
{
    /// <summary>The relays that the client follows.</summary>
    internal sealed class Relays
    {
        public const int MaxFollowed = 4;
        public const int MaxInputBytes = 1000;
        private const int MaxFramesInNote = 4096;

        private readonly Outbox _outbox;
        private readonly EventQueue _events;
        private readonly Dictionary<EntityId, uint> _nextFrames = new();

        public Relays(Outbox outbox, EventQueue events) => (_outbox, _events) = (outbox, events);

        private enum Call { Follow, Unfollow, Input, Checksum }

        private enum Note { Following, Frames, Ended, Expired }

        /// <summary>The Follows that this connection's gateway has yet to answer.</summary>
        public int OpenFollows { get; set; }

        public uint? NextFrame(EntityId record) => _nextFrames.TryGetValue(record, out uint next) ? next : null;

        public void Follow(EntityId record, uint first, bool canSend)
        {
            if (_nextFrames.Count == MaxFollowed && !_nextFrames.ContainsKey(record))
            {
                throw new InvalidOperationException($"a client follows at most {MaxFollowed} relays");
            }
            _nextFrames[record] = first;
            if (canSend) SendFollow(record, first);
        }

        public void FollowAgain()
        {
            foreach (var followed in _nextFrames) SendFollow(followed.Key, followed.Value);
        }

        public void Unfollow(EntityId record, bool canSend)
        {
            if (!_nextFrames.Remove(record) || !canSend) return;
            _outbox.Send(Begin(record, Call.Unfollow));
        }

        public bool SendInput(EntityId record, ReadOnlySpan<byte> input)
        {
            if (!_nextFrames.ContainsKey(record)) return false;
            _outbox.Send(Begin(record, Call.Input).Bytes(input));
            return true;
        }

        public bool SendChecksum(EntityId record, uint frame, uint checksum)
        {
            if (!_nextFrames.ContainsKey(record)) return false;
            _outbox.Send(Begin(record, Call.Checksum).Uint(frame).U32(checksum));
            return true;
        }

        public void ReadNote(ByteReader from)
        {
            var record = from.Id();
            var tag = (Note)from.U8();
            if (tag == Note.Following) OpenFollows = Math.Max(0, OpenFollows - 1);
            if (NextFrame(record) is not { } next) return;
            switch (tag)
            {
                case Note.Frames:
                    ReadFrames(record, next, from);
                    break;
                case Note.Ended:
                    uint frames = from.Uint32();
                    if (next >= frames) End(record, frames);
                    break;
                case Note.Expired:
                    End(record, null);
                    break;
            }
        }

        private void ReadFrames(EntityId record, uint next, ByteReader from)
        {
            long first = from.Uint32();
            var frames = from.Sized();
            for (long number = first; !frames.IsAtEnd; number++)
            {
                if (number - first == MaxFramesInNote)
                {
                    throw new ProtocolException($"a note has more than {MaxFramesInNote} frames");
                }
                var frame = frames.Sized();
                if (number != next || next == uint.MaxValue) continue;
                _events.Frame.Post(new RelayFrame(record, next, frame));
                _nextFrames[record] = ++next;
            }
        }

        private void End(EntityId record, uint? frames)
        {
            Unfollow(record, canSend: true);
            _events.RelayEnded.Post(new RelayEnd(record, frames));
        }

        private void SendFollow(EntityId record, uint first)
        {
            _outbox.Send(Begin(record, Call.Follow).Uint(first));
            OpenFollows++;
        }

        private ByteWriter Begin(EntityId record, Call call) =>
            _outbox.Begin(ClientMessage.Relay).Id(record).U8((int)call);
    }
}
