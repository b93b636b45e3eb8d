using System.Linq;

namespace Worldmesh.Tests
{
    internal static class ValueTests
    {
        public static void MessagePack_is_written_in_its_shortest_form_and_read_back()
        {
            var cases = new (Value, string)[]
            {
                (Value.Nil, "c0"), (true, "c3"), (127, "7f"), (128, "cc80"), (65_536, "ce00010000"), (ulong.MaxValue, "cfffffffffffffffff"),
                (-32, "e0"), (-33, "d0df"), (-129, "d1ff7f"), (int.MinValue, "d280000000"), (long.MinValue, "d38000000000000000"),
                (0.5f, "ca3f000000"), (0.1, "cb3fb999999999999a"), ("é", "a2c3a9"), (new string('a', 32), "d92061"), (new string('a', 256), "da010061"),
                (new byte[] { 1 }, "c40101"), (Value.List(new Value[16]), "dc0010c0"), (Value.List(new Value[65_536]), "dd00010000c0"),
                (Value.Map((Value.List(1, 2), "a")), "81920102a161"),
            };
            foreach (var (value, start) in cases)
            {
                byte[] bytes = FakeGateway.Packed(value);
                Check.Equal(start, Vectors.Hex(bytes.Take(start.Length / 2).ToArray()));
                Check.Equal(value, MessagePackReader.Read(bytes));
            }
        }

        public static void A_value_of_another_kind_reads_as_nothing()
        {
            Value text = "12";
            Check.Items(
                "0 0 False  0 null",
                new object[] { text.AsInt32(), text.AsDouble(), text.AsBool(), text["a"][3].AsText(), text.Items.Count, text.VariantData });
            Check.Equal(
                (long.MaxValue, 0u, int.MinValue),
                (((Value)ulong.MaxValue).AsInt64(), ((Value)(-1)).AsUInt32(), ((Value)long.MinValue).AsInt32()));
        }

        public static void Json_keeps_any_text_and_every_integer()
        {
            var value = Value.Map(
                ("\"\\\n\u0001<b>🐉", Value.List(ulong.MaxValue, long.MinValue, 0.25, false, Value.Nil)));
            Check.Equal(value, JsonReader.Read(value.ToString()));
            Check.Equal("🐉/\t", JsonReader.Read(" \"\\ud83d\\udc09\\/\\t\" ").AsText());
            foreach (string broken in new[] { "", "[1,]", "[1 2]", "{\"a\"}", "\"\\u12", "\"\\x\"", "1 1", "-", "<html>", new string('[', 100_000) })
            {
                Check.That(JsonReader.Read(broken).IsNil, $"{broken} is not JSON");
            }
        }
    }
}
