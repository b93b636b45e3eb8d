using System;
using System.Collections.Generic;

namespace Worldmesh
{
    /// <summary>The bodies in view. A change or an update for an alias that is not in view does nothing.</summary>
    internal sealed class View
    {
        private const int ShortEntryBytes = 3;

        private readonly EventQueue _events;
        private readonly DrawClock _clock;
        private readonly List<Body> _bodies = new();
        private readonly Dictionary<ulong, Body> _byId = new();
        private Body?[] _byAlias = Array.Empty<Body?>();

        public View(EventQueue events, DrawClock clock) => (_events, _clock) = (events, clock);

        private enum Change { Enter, Fields, WalkOut, Leave, Jump }

        public BodyList Bodies => new(_bodies);

        public Body? Find(EntityId id) => _byId.TryGetValue(id.Number, out var body) ? body : null;

        public void ReadChange(int tag, ByteReader from, in MessageHead head, Schema schema)
        {
            switch ((Change)tag)
            {
                case Change.Enter:
                    ReadEnter(from, head, schema);
                    break;
                case Change.Fields:
                    if (At(Update.ReadAlias(ref from)) is { } changed) ReadFields(changed, from.Sized());
                    break;
                case Change.WalkOut:
                    var last = Update.Read(ref from, head);
                    At(last.Alias)?.Place(last, isJump: false);
                    Remove(At(last.Alias), LeaveReason.OutOfRange);
                    break;
                case Change.Leave:
                    var leaver = At(Update.ReadAlias(ref from));
                    var reason = (LeaveReason)from.U8();
                    Remove(leaver, reason <= LeaveReason.Hidden ? reason : LeaveReason.OutOfRange);
                    break;
                case Change.Jump:
                    var jump = Update.Read(ref from, head);
                    At(jump.Alias)?.Place(jump, isJump: true);
                    break;
            }
        }

        public void ReadFields(Entity entity, ByteReader from)
        {
            while (!from.IsAtEnd)
            {
                string? name = entity.Fields.ReadOne(ref from, entity.KindSchema.Fields);
                if (name != null) _events.FieldChanged.Post(new FieldChange<Entity>(entity, name));
            }
        }

        public void ReadUpdates(ByteReader from, in MessageHead head)
        {
            while (!from.IsAtEnd)
            {
                var update = Update.Read(ref from, head);
                Updatable(update.Alias, head.Tick)?.Place(update, isJump: false);
            }
        }

        public void ReadBlock(ByteReader from, in MessageHead head)
        {
            int first = from.Uint(Update.Aliases - 1);
            byte age = from.U8();
            int entryBytes = from.U8();
            if (entryBytes < ShortEntryBytes) throw new ProtocolException($"a block has entries of {entryBytes} bytes");
            var mask = from.Bytes();
            for (int bit = 0; bit < 8 * mask.Length; bit++)
            {
                if ((mask[bit >> 3] >> (bit & 7) & 1) == 0) continue;
                var entry = from.Take(entryBytes);
                if (Updatable(first + bit, head.Tick) is not { } body) continue;
                var update = Update.ReadEntry(entry, first + bit, body.Footing, head);
                update.Age = age;
                body.Place(update, isJump: false);
            }
        }

        public void Adopt(Schema schema)
        {
            foreach (var body in _bodies) body.Adopt(schema);
        }

        public void Clear()
        {
            while (_bodies.Count > 0) Remove(_bodies[_bodies.Count - 1], LeaveReason.Resumed);
        }

        private Body? At(int alias) => alias < _byAlias.Length ? _byAlias[alias] : null;

        /// <summary>
        /// A datagram that is no newer than the alias's Enter was meant for the body that had the alias before.
        /// </summary>
        private Body? Updatable(int alias, long tick) => At(alias) is { } body && tick > body.UpdatedTick ? body : null;

        private void ReadEnter(ByteReader from, in MessageHead head, Schema schema)
        {
            var id = from.Id();
            int kind = from.Uint(ushort.MaxValue);
            var update = Update.Read(ref from, head);
            if (!schema.Kinds.ContainsKey(kind)) return;
            var body = new Body(id, update, _clock);
            body.SetKind(kind, schema);
            for (var fields = from.Sized(); !fields.IsAtEnd;) body.Fields.ReadOne(ref fields, body.KindSchema.Fields);

            // A gateway sends a Leave before it uses an alias or an id again, but the view must hold even if one does not.
            Remove(At(body.Alias), LeaveReason.OutOfRange);
            Remove(Find(id), LeaveReason.OutOfRange);
            if (body.Alias >= _byAlias.Length)
            {
                Array.Resize(ref _byAlias, Math.Min(2 * body.Alias + 64, Update.Aliases));
            }
            _byAlias[body.Alias] = body;
            _byId[id.Number] = body;
            body.Index = _bodies.Count;
            _bodies.Add(body);
            _events.Entered.Post(body);
        }

        private void Remove(Body? body, LeaveReason reason)
        {
            if (body == null) return;
            _byAlias[body.Alias] = null;
            _byId.Remove(body.Id.Number);
            var last = _bodies[_bodies.Count - 1];
            last.Index = body.Index;
            _bodies[last.Index] = last;
            _bodies.RemoveAt(_bodies.Count - 1);
            _events.Left.Post(new Departure(body, reason));
        }
    }
}
