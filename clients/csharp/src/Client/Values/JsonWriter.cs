using System;
using System.Globalization;
using System.Text;

namespace Worldmesh
{
    internal static class JsonWriter
    {
        public static string Write(Value value) => Append(new StringBuilder(), value).ToString();

        private static StringBuilder Append(StringBuilder to, Value value)
        {
            var culture = CultureInfo.InvariantCulture;
            return value.Kind switch
            {
                ValueKind.Bool => to.Append(value.AsBool() ? "true" : "false"),
                ValueKind.Integer => to.Append(
                    value.IsNegative ? value.AsInt64().ToString(culture) : value.AsUInt64().ToString(culture)),
                ValueKind.Float when double.IsFinite(value.AsDouble()) => to.Append(
                    value.AsDouble().ToString("R", culture)),
                ValueKind.Text => AppendText(to, value.AsText()),
                ValueKind.Bytes => AppendText(to, Convert.ToBase64String(value.AsBytes())),
                ValueKind.List => AppendList(to, value),
                ValueKind.Map => AppendMap(to, value),
                _ => to.Append("null"),
            };
        }

        private static StringBuilder AppendList(StringBuilder to, Value list)
        {
            to.Append('[');
            for (int place = 0; place < list.Items.Count; place++) Append(to.Append(place > 0 ? "," : ""), list[place]);
            return to.Append(']');
        }

        /// <summary>
        /// A key that is not text stays unquoted, since quoting keys within keys would double them at each depth.
        /// </summary>
        private static StringBuilder AppendMap(StringBuilder to, Value map)
        {
            to.Append('{');
            for (int place = 0; place < map.Entries.Count; place++)
            {
                Append(to.Append(place > 0 ? "," : ""), map.Entries[place].Key);
                Append(to.Append(':'), map.Entries[place].Value);
            }
            return to.Append('}');
        }

        private static StringBuilder AppendText(StringBuilder to, string text)
        {
            to.Append('"');
            foreach (char letter in text)
            {
                if (letter is '"' or '\\') to.Append('\\').Append(letter);
                else if (letter < ' ')
                {
                    to.Append("\\u").Append(((int)letter).ToString("x4", CultureInfo.InvariantCulture));
                }
                else to.Append(letter);
            }
            return to.Append('"');
        }
    }
}
