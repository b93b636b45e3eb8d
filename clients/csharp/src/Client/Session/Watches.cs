using System.Collections.Generic;

namespace Worldmesh
{
    /// <summary>
    /// The records that the game lets the client watch. What comes before a record is ready makes no events of its own.
    /// </summary>
    internal sealed class Watches
    {
        /// <summary>
        /// Twice what a player may watch, since the end of one watch may come after the beginning of the next.
        /// </summary>
        private const int MaxRecords = 512;

        private readonly EventQueue _events;
        private readonly List<WatchedRecord> _records = new();

        public Watches(EventQueue events) => _events = events;

        private enum Note { Begun, Field, Row, Ready, Ended }

        /// <summary>In the order in which their watches began.</summary>
        public IReadOnlyList<WatchedRecord> Records => _records;

        public WatchedRecord? Find(EntityId id)
        {
            foreach (var record in _records)
            {
                if (record.Id == id) return record;
            }
            return null;
        }

        public void ReadNote(ByteReader from)
        {
            var id = from.Id();
            var tag = (Note)from.U8();
            var record = Find(id);
            if (tag == Note.Begun) Begin(new WatchedRecord(id, from.Text()), record);
            if (record == null) return;
            switch (tag)
            {
                case Note.Field:
                    string name = from.Text();
                    record.SetField(name, from.Value());
                    if (record.IsReady) _events.WatchedFieldChanged.Post(new FieldChange<WatchedRecord>(record, name));
                    break;
                case Note.Row:
                    ReadRow(record, from);
                    break;
                case Note.Ready:
                    record.IsReady = true;
                    _events.WatchReady.Post(record);
                    break;
                case Note.Ended:
                    _records.Remove(record);
                    _events.WatchEnded.Post(record);
                    break;
            }
        }

        public void EndAll()
        {
            foreach (var record in _records) _events.WatchEnded.Post(record);
            _records.Clear();
        }

        private void Begin(WatchedRecord record, WatchedRecord? earlier)
        {
            if (earlier != null) _records[_records.IndexOf(earlier)] = record;
            else if (_records.Count < MaxRecords) _records.Add(record);
            else throw new ProtocolException($"more than {MaxRecords} records are watched");
        }

        private void ReadRow(WatchedRecord record, ByteReader from)
        {
            string table = from.Text();
            byte[] key = from.Bytes().ToArray();
            var bytes = from.Bytes();
            var after = bytes.IsEmpty ? Value.Nil : MessagePackReader.Read(bytes);
            if (!bytes.IsEmpty && after.Kind != ValueKind.Map) throw new ProtocolException("a row is not a map");
            var before = record.SetRow(table, key, after);
            if (record.IsReady && before != after)
            {
                _events.WatchedRowChanged.Post(new RowChange(record, table, before, after));
            }
        }
    }
}
