// Each value must be written under its names on the wire, and be read back as it was.

using System;
using Worldmesh;
using Worldmesh.Game;
using Object = Worldmesh.Game.Object;

int failures = 0;

CheckCommand(new Command.Command_(), "'Command'");
CheckCommand(new Command.Class(), "'class'");
CheckCommand(new Command.Class_(), "'Class'");
CheckCommand(new Command.Unknown_(), "'Unknown'");
CheckCommand(new Command.SayHi("é"), @"{'say \'hi\'\u000a{$}\\':'é'}");
CheckCommand(new Command.Pair((255, long.MinValue)), "{'Pair':[255,-9223372036854775808]}");
CheckCommand(
    new Command.Aim { At = (0.5, -1), In = new EntityId(ulong.MaxValue) },
    "{'Aim':{'at':[0.5,-1],'in':18446744073709551615}}");
CheckCommand(
    new Command.Grow(new Node { Node_ = new Node() }),
    "{'Grow':{'node':{'node':null,'children':[],'nest':[]},'children':[],'nest':[]}}");
CheckCommand(new Command.Unknown(Value.Variant("Later", 1)), "{'Later':1}");

var sent = new Object { Class = ulong.MaxValue, HitPoints = 1, HitPoints_ = -2, One = new("a"), Nine = (1, 2, 3, 4, 5, 6, 7, 8, 9) };
sent.ById[new EntityId(1UL << 63)] = new() { Color.Red_, null };
sent.ByPlace[(-1, 2)] = new() { new() { 7 } };
var value = sent.ToValue();
Check(value["class"], "18446744073709551615");
Check(
    Value.List(value["hit_points"], value["hitPoints"], value["one"], value["nine"]),
    "[1,-2,['a'],[1,2,3,4,5,6,7,8,9]]");
Check(Value.List(value["by_id"], value["by_place"]), "[{9223372036854775808:['RED',null]},{[-1,2]:[[7]]}]");
Check(value.AsObject().ToValue(), value.ToString());
Check(Value.Map(("later", 1)).AsObject().ToValue(), new Object().ToValue().ToString());

Console.WriteLine(
    failures == 0 ? "the awkward types are read and written as they should be" : $"{failures} checks have failed");
return failures;

void CheckCommand(Command command, string json)
{
    Check(command.ToValue(), json);
    Check(command.ToValue().AsCommand().ToValue(), json);
    Check(command.ToValue().AsCommand().GetType().Name, $"'{command.GetType().Name}'");
}

// The JSON may have ' for ".
void Check(Value actual, string json)
{
    if (actual.ToString() == json.Replace('\'', '"')) return;
    Console.Error.WriteLine($"expected {json}, but got {actual}");
    failures++;
}
