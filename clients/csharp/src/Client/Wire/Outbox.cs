using System;
using System.Buffers.Binary;

namespace Worldmesh
{
    /// <summary>What a client sends on the stream.</summary>
    internal enum ClientMessage
    {
        Hello = 1, Command, Request, RepeatedRequest, Say, Join, Leave, Watch, Unwatch, ShowBorders,
        RequestTo, RepeatedRequestTo, Relay, Report,
        Resume = 16,
    }

    /// <summary>Frames the client's messages, and hands them to the present transport.</summary>
    internal sealed class Outbox
    {
        public const int MaxValueBytes = 1000;

        private readonly ByteWriter _message = new(2048);
        private readonly ByteWriter _value = new(2048);

        public ITransport? Transport { get; set; }

        /// <summary>Starts a message. Write its content, and then pass it to <see cref="Send"/>.</summary>
        public ByteWriter Begin(ClientMessage tag) => _message.Clear().U16(0).U8((int)tag);

        public void Send(ByteWriter message)
        {
            BinaryPrimitives.WriteUInt16LittleEndian(message.Written, (ushort)(message.Length - 2));
            Transport?.SendStream(message.Written);
        }

        /// <summary>Gives the MessagePack of a command or a request, which is valid until the next call.</summary>
        public ReadOnlySpan<byte> Encode(Value value)
        {
            MessagePackWriter.Write(_value.Clear(), value);
            if (_value.Length <= MaxValueBytes) return _value.Written;
            throw new ArgumentException(
                $"a command or a request takes at most {MaxValueBytes} bytes, and this takes {_value.Length}");
        }

        public void SendHello(string ticket) => Send(BeginGreeting(ClientMessage.Hello).Text(ticket));

        public void SendResume(ReadOnlySpan<byte> pass, uint tries, uint lastInput) =>
            Send(BeginGreeting(ClientMessage.Resume).Bytes(pass).Uint(tries).Uint(lastInput));

        private ByteWriter BeginGreeting(ClientMessage tag) =>
            Begin(tag).U16(Welcome.Version).U16(Welcome.Version).Uint(0);
    }
}
