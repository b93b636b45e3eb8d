using System;
using System.Buffers.Binary;
using System.Collections.Generic;
using System.Linq;
using System.Threading;
using Worldmesh.Social;

namespace Worldmesh.Lobby
{
    /// <summary>
    /// Carries messages between the host of a hosted match and its other players, who are its guests, through the
    /// match's relay. A guest's one peer is the host, and the host's peers are all the guests. A peer may be a
    /// TypeScript client, which then does without WebRTC.
    /// </summary>
    public sealed class HostedMatch : IDisposable
    {
        public const int MaxMessageBytes = Relays.MaxInputBytes - NumberBytes;
        /// <summary>
        /// In the relay, a message follows its link's number. That says whom it is for, and that it is not from an
        /// earlier login.
        /// </summary>
        private const int NumberBytes = 4;

        private readonly LobbyClient _lobby;
        private readonly Client _client;
        private readonly List<HostedLink> _links = new();
        private readonly CancellationTokenSource _closed = new();
        private readonly ByteWriter _input = new(Relays.MaxInputBytes);
        private Match _match;
        private bool _isFollowing;

        /// <summary>
        /// Make one for the match that <see cref="LobbyClient.Playing"/> gives. It closes by itself when that is over
        /// for the player.
        /// </summary>
        public HostedMatch(LobbyClient lobby, Match match)
        {
            if (match.Kind != MatchKind.Hosted || match.Verdict != null)
            {
                throw new ArgumentException("that is not a running hosted match", nameof(match));
            }
            (_lobby, _client, _match) = (lobby, lobby.Client, match);
            lobby.MatchChanged += NoteChange;
            lobby.SignalReceived += NoteSignals;
            _client.FrameReceived += NoteFrame;
            _client.Closed += NoteClosed;
            if (!match.IsRelayOpen) lobby.AskPatiently("FallBack", _closed.Token);
            NoteMatch(match);
        }

        /// <summary>From a peer, whose client may send anything.</summary>
        public event Action<EntityId, byte[]>? MessageReceived;
        /// <summary>
        /// Messages can now pass to and from that peer. Earlier ones may have been lost, so send it the game's state.
        /// </summary>
        public event Action<EntityId>? PeerConnected;
        /// <summary>That player is now the host, and all connect anew.</summary>
        public event Action<EntityId>? HostChanged;
        /// <summary>The match has ended, the player has left it, or the game has disposed of this.</summary>
        public event Action? Closed;

        public EntityId? Host => _match.Host;
        public bool IsHost => Host == _client.Me.Id;
        public IReadOnlyList<EntityId> ConnectedPeers => _links.FindAll(IsConnected).ConvertAll(link => link.Peer);

        /// <summary>
        /// Sends up to 996 bytes to that peer, or else to every peer. Every player's client gets what passes through
        /// the relay. That limits each player's bytes, and a refusal comes as <see cref="Session.Refused"/>.
        /// </summary>
        /// <returns>False if it could not be sent to one of them, as while that is connecting.</returns>
        public bool Send(ReadOnlySpan<byte> data, EntityId? to = null)
        {
            if (data.Length > MaxMessageBytes)
            {
                throw new ArgumentException($"a message takes at most {MaxMessageBytes} bytes", nameof(data));
            }
            int sent = 0;
            foreach (var link in _links)
            {
                if (link.Peer != (to ?? link.Peer) || !IsConnected(link)) continue;
                if (_client.SendInput(_match.Id, _input.Clear().U32(link.Number).Raw(data).Written)) sent++;
            }
            return !_closed.IsCancellationRequested && sent == (to == null ? _links.Count : 1);
        }

        /// <summary>The player stays in the match. <see cref="LobbyClient.LeaveAsync"/> leaves it.</summary>
        public void Dispose()
        {
            if (_closed.IsCancellationRequested) return;
            _closed.Cancel();
            _lobby.MatchChanged -= NoteChange;
            _lobby.SignalReceived -= NoteSignals;
            _client.FrameReceived -= NoteFrame;
            _client.Closed -= NoteClosed;
            Drop(_ => true);
            if (_isFollowing) _client.Unfollow(_match.Id);
            Closed?.Invoke();
        }

        private bool IsConnected(HostedLink link) => link.IsAgreed && _isFollowing;

        private HostedLink? LinkTo(EntityId? peer) => _links.Find(link => link.Peer == peer);

        private void Drop(Predicate<HostedLink> isDropped)
        {
            foreach (var link in _links.FindAll(isDropped)) link.Dispose();
            _links.RemoveAll(isDropped);
        }

        private void NoteClosed(ConnectionException? reason) => Dispose();

        private void NoteChange(Change<Match> change)
        {
            if ((change.After ?? change.Before)?.Id == _match.Id && !_closed.IsCancellationRequested)
            {
                NoteMatch(change.After);
            }
        }

        private void NoteMatch(Match? match)
        {
            var remaining = match?.Players.Where(player => !player.HasLeft).Select(player => player.Player).ToList()
                ?? new List<EntityId>();
            if (match == null || match.Verdict != null || !remaining.Remove(_client.Me.Id))
            {
                Dispose();
                return;
            }
            bool hasNewHost = match.Host != Host;
            _match = match;
            var peers = remaining.FindAll(player => IsHost || player == Host);
            Drop(link => hasNewHost || !peers.Contains(link.Peer));
            foreach (var peer in peers.FindAll(peer => LinkTo(peer) == null))
            {
                _links.Add(new HostedLink(_lobby, peer, IsHost));
            }
            if (match.IsRelayOpen && !_isFollowing)
            {
                _client.Follow(match.Id);
                _isFollowing = true;
            }
            if (hasNewHost && Host is { } host) HostChanged?.Invoke(host);
            foreach (var link in _links.ToArray()) Announce(link);
        }

        private void NoteSignals(EntityId from, string text)
        {
            if (LinkTo(from) is not { } link) return;
            link.ReadSignals(text);
            Announce(link);
        }

        private void NoteFrame(RelayFrame frame)
        {
            if (frame.Record != _match.Id) return;
            foreach (var (seat, data) in frame.Inputs)
            {
                var link = LinkTo(_match.Players.ElementAtOrDefault(seat)?.Player);
                if (link == null || data.Length < NumberBytes || BinaryPrimitives.ReadUInt32LittleEndian(data) != link.Number)
                {
                    continue;
                }
                // A message can overtake the host's signal.
                link.IsAgreed |= !IsHost;
                Announce(link);
                if (link.IsAgreed) MessageReceived?.Invoke(link.Peer, data.AsSpan(NumberBytes).ToArray());
            }
        }

        private void Announce(HostedLink link)
        {
            if (!IsConnected(link) || link.Announced == link.Number) return;
            link.Announced = link.Number;
            PeerConnected?.Invoke(link.Peer);
        }
    }
}
