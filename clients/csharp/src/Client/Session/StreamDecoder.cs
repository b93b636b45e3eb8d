using System;

namespace Worldmesh
{
    /// <summary>Applies what a gateway sends on the stream.</summary>
    internal sealed class StreamDecoder
    {
        private const int MaxRegions = 256;
        private const int HasNewMaps = 1;

        private readonly Replica _replica;
        private readonly EventQueue _events;

        public StreamDecoder(Replica replica) => (_replica, _events) = (replica, replica.Events);

        private enum Message { Welcome = 1, Changes, Fragment, LastFragment }

        private enum Note
        {
            OwnFields = 16, RecordFields, Answer, Told, Happened, Line, Membership, Refused, Missed, Gateways, Borders, Terrain,
            Move, Pace, Schema, Watched, Relay, Notification, Polygons, Patched,
        }

        private Schema Schema => _replica.World.Schema;

        /// <exception cref="ProtocolException">A message is malformed.</exception>
        public void Read(ReadOnlySpan<byte> bytes)
        {
            var stream = _replica.Connection.Stream;
            stream.Push(bytes);
            while (stream.TryPop(out byte tag, out var content)) ReadMessage((Message)tag, content, stream);
        }

        private void ReadMessage(Message tag, ByteReader from, Deframer stream)
        {
            switch (tag)
            {
                case Message.Welcome:
                    _replica.Accept(new Welcome(from));
                    break;
                case Message.Changes or Message.Fragment or Message.LastFragment when !_replica.Connection.IsWelcome:
                    throw new ProtocolException("Changes have come before the Welcome");
                case Message.Changes:
                    ReadChanges(from);
                    break;
                case Message.Fragment or Message.LastFragment:
                    // The tick that counts is in the head of the joined Changes.
                    from.Uint();
                    stream.AddFragment(from.Bytes());
                    if (tag == Message.LastFragment) ReadChanges(stream.TakeFragments());
                    break;
            }
        }

        private void ReadChanges(ByteReader from)
        {
            var values = from.Sized();
            var head = new MessageHead(values.Uint(), new Grains(values.I32(), values.I32()), _replica.World.Shift);
            // The narrowed radius is of no use here, since the gateway says who enters and leaves.
            values.Uint();
            _replica.Connection.ChangesTick = head.Tick;
            while (!from.IsAtEnd)
            {
                int tag = from.U8();
                if (tag < (int)Note.OwnFields) _replica.View.ReadChange(tag, from.Sized(), head, Schema);
                else ReadNote((Note)tag, from.Sized());
            }
        }

        private void ReadNote(Note tag, ByteReader from)
        {
            switch (tag)
            {
                case Note.OwnFields: ReadOwnFields(from); break;
                case Note.RecordFields: ReadRecordFields(from.Sized()); break;
                case Note.Answer: _replica.Requests.ReadAnswer(from); break;
                case Note.Told: _events.Happened.Post(new GameEvent(from.Id(), null, from.Value())); break;
                case Note.Happened: _events.Happened.Post(new GameEvent(from.Id(), from.Point(), from.Value())); break;
                case Note.Line: ReadLine(from); break;
                case Note.Membership: _events.MembershipChanged.Post(new Membership(from.U8() != 0, from.Text())); break;
                case Note.Refused: ReadRefusal(from); break;
                case Note.Missed: _events.Missed.Post(from.Uint()); break;
                case Note.Gateways: _replica.Gateways = from.Addresses(); break;
                case Note.Borders: ReadBorders(from); break;
                case Note.Terrain: _replica.Maps.ReadTerrain(from, Schema); break;
                case Note.Move: BeginMove(); break;
                case Note.Pace: ReadPace(from.U8()); break;
                case Note.Schema: ReadSchema(from.Sized()); break;
                case Note.Watched: _replica.Watches.ReadNote(from); break;
                case Note.Relay: _replica.Relays.ReadNote(from); break;
                case Note.Notification: _events.Notified.Post(new Notification(from.Id(), from.Value())); break;
                case Note.Polygons: _replica.Maps.ReadPolygons(from, Schema); break;
                case Note.Patched: ReadPatched(from); break;
            }
        }

        private void ReadOwnFields(ByteReader from)
        {
            _replica.Me.SetKind(from.Uint(ushort.MaxValue), Schema);
            _replica.View.ReadFields(_replica.Me, from.Sized());
            _replica.Connection.HasOwnFields = true;
        }

        private void ReadRecordFields(ByteReader from)
        {
            while (!from.IsAtEnd)
            {
                if (_replica.Record.ReadOne(ref from, Schema.Record) is { } name) _events.RecordChanged.Post(name);
            }
        }

        private void ReadLine(ByteReader from)
        {
            var speaker = from.Id();
            if (Channel.Read((ChannelKind)from.U8(), from.Sized()) is { } channel)
            {
                _events.Chat.Post(new ChatLine(speaker, channel, from.Text()));
            }
        }

        private void ReadRefusal(ByteReader from)
        {
            var subject = (RefusalSubject)from.U8();
            if (subject <= RefusalSubject.Relay)
            {
                _events.Refused.Post(new Refusal(subject, from.Uint(), from.Text(), from.Text()));
            }
        }

        private void ReadBorders(ByteReader from) =>
            _replica.Borders = new Borders(from.Uint32(), from.List(MaxRegions, item => (item.Area(), item.Uint32())));

        private void BeginMove()
        {
            // The answers to these Follows show that the gateway has had every input.
            if (_replica.IsInWorld) _replica.Relays.FollowAgain();
            _replica.Connection.IsDraining = true;
        }

        private void ReadPace(int percent)
        {
            if (percent is < 1 or > 100) throw new ProtocolException($"a message has an invalid pace of {percent}%");
            _replica.SetPace(percent / 100.0);
        }

        private void ReadPatched(ByteReader from)
        {
            float topSpeed = from.F32();
            int flags = from.U8();
            if (topSpeed <= 0 || !float.IsFinite(topSpeed)) throw new ProtocolException("a message has an invalid top speed");
            _replica.World.TopSpeed = topSpeed;
            if ((flags & HasNewMaps) != 0) _replica.Maps.Clear();
        }

        private void ReadSchema(ByteReader from)
        {
            _replica.Adopt(SchemaReader.Read(from));
            _events.SchemaChanged.Post(Schema);
        }
    }
}
