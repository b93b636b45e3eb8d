using System;
using System.Linq;
using System.Threading.Tasks;

namespace Worldmesh.Tests
{
    internal static class ReportTests
    {
        private const int AnswerNote = 18;
        private static readonly EntityId Bob = new(9);

        public static void A_report_shares_the_ids_and_the_answers_of_requests()
        {
            using var rig = Rig.InWorld();
            _ = rig.Client.RequestAsync("Count");
            var report = rig.Client.ReportAsync(Bob, "é");
            Check.Equal(
                "0e" + "06000000000000000000000000000000" + "0900000000000000" + "02c3a9",
                Vectors.Hex(rig.Gateway.Messages.Last()));
            rig.Gateway.Change(AnswerNote, FakeGateway.Write().RequestId(new RequestId(6, 0)).U8(0).Uint(0));
            rig.Frame();
            Check.Equal(TaskStatus.RanToCompletion, report.Status);
        }

        public static void A_report_in_doubt_is_repeated_as_it_was()
        {
            using var rig = Rig.InWorld();
            var report = rig.Client.ReportAsync(Bob, "spam");
            string sent = Vectors.Hex(rig.Gateway.Messages.Last());
            rig.Gateway.End();
            rig.NextGateway().Admit();
            rig.Frame();
            _ = rig.Client.RepeatAsync(Check.Failed<RequestException>(report));
            Check.Equal(sent, Vectors.Hex(rig.Gateway.Messages.Last()));
        }

        public static void A_reason_outside_its_limits_is_not_sent()
        {
            using var rig = Rig.InWorld();
            Check.Throws<ArgumentException>(() => rig.Client.ReportAsync(Bob, ""));
            Check.Throws<ArgumentException>(() => rig.Client.ReportAsync(Bob, new string('é', 257)));
            Check.Items("Hello", rig.Gateway.Tags);
        }
    }
}
