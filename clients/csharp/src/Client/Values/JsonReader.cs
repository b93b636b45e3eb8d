using System;
using System.Collections.Generic;
using System.Globalization;
using System.Text;

namespace Worldmesh
{
    /// <summary>Reads JSON, which netstandard2.1 has no reader for. Integers stay exact.</summary>
    internal sealed class JsonReader
    {
        private const int MaxDepth = 64;

        private readonly string _text;
        private int _at;

        private JsonReader(string text) => _text = text;

        /// <summary>Nil if the text is not JSON.</summary>
        public static Value Read(string text)
        {
            try
            {
                var reader = new JsonReader(text);
                var value = reader.ReadValue(0);
                return text.AsSpan(reader._at).IsWhiteSpace() ? value : Value.Nil;
            }
            catch (FormatException)
            {
                return Value.Nil;
            }
        }

        private Value ReadValue(int depth)
        {
            if (depth > MaxDepth) throw new FormatException();
            if (Skip("null")) return Value.Nil;
            if (Skip("true")) return true;
            if (Skip("false")) return false;
            if (Skip("\"")) return ReadText();
            if (Skip("[")) return ReadList(depth);
            if (Skip("{")) return ReadMap(depth);
            return ReadNumber();
        }

        private Value ReadList(int depth)
        {
            var items = new List<Value>();
            while (!Skip("]"))
            {
                if (items.Count > 0) Expect(",");
                items.Add(ReadValue(depth + 1));
            }
            return Value.List(items.ToArray());
        }

        private Value ReadMap(int depth)
        {
            var entries = new List<(Value, Value)>();
            while (!Skip("}"))
            {
                if (entries.Count > 0) Expect(",");
                Expect("\"");
                string key = ReadText();
                Expect(":");
                entries.Add((key, ReadValue(depth + 1)));
            }
            return Value.Map(entries.ToArray());
        }

        private string ReadText()
        {
            var text = new StringBuilder();
            for (char letter = Next(); letter != '"'; letter = Next())
            {
                text.Append(letter == '\\' ? ReadEscape() : letter);
            }
            return text.ToString();
        }

        private char ReadEscape() => Next() switch
        {
            'b' => '\b',
            'f' => '\f',
            'n' => '\n',
            'r' => '\r',
            't' => '\t',
            'u' => (char)ushort.Parse(
                new[] { Next(), Next(), Next(), Next() }, NumberStyles.AllowHexSpecifier, CultureInfo.InvariantCulture),
            var letter when letter is '"' or '\\' or '/' => letter,
            _ => throw new FormatException(),
        };

        private Value ReadNumber()
        {
            int start = _at;
            while (_at < _text.Length && _text[_at] is (>= '0' and <= '9') or '-' or '+' or '.' or 'e' or 'E') _at++;
            var digits = _text.AsSpan(start, _at - start);
            var culture = CultureInfo.InvariantCulture;
            if (long.TryParse(digits, NumberStyles.AllowLeadingSign, culture, out long signed)) return signed;
            if (ulong.TryParse(digits, NumberStyles.None, culture, out ulong unsigned)) return unsigned;
            return double.TryParse(digits, NumberStyles.Float, culture, out double number)
                ? number
                : throw new FormatException();
        }

        private char Next() => _at < _text.Length ? _text[_at++] : throw new FormatException();

        private void Expect(string token)
        {
            if (!Skip(token)) throw new FormatException();
        }

        /// <summary>Skips blanks, and then the token if it comes next.</summary>
        private bool Skip(string token)
        {
            while (_at < _text.Length && _text[_at] is ' ' or '\t' or '\r' or '\n') _at++;
            if (string.CompareOrdinal(_text, _at, token, 0, token.Length) != 0) return false;
            _at += token.Length;
            return true;
        }
    }
}
