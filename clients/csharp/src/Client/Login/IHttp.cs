using System;
using System.Net.Http;
using System.Net.Http.Headers;
using System.Text;
using System.Threading;
using System.Threading.Tasks;

namespace Worldmesh
{
    /// <summary>
    /// How a <see cref="Login"/> reaches its server and waits. A platform without sockets or timers, such as WebGL,
    /// brings its own.
    /// </summary>
    public interface IHttp
    {
        /// <summary>Sends the JSON, if there is any, with the bearer token, if there is one.</summary>
        /// <returns>The answer's status and body. If none has come, the status is 0, and the body says why.</returns>
        Task<(int Status, string Body)> SendAsync(
            string method, Uri url, string? json, string? token, CancellationToken cancellation);

        Task DelayAsync(TimeSpan delay, CancellationToken cancellation);
    }

    internal sealed class SystemHttp : IHttp
    {
        private static readonly HttpClient Shared = new()
        {
            Timeout = TimeSpan.FromSeconds(Login.TimeoutSeconds),
            MaxResponseContentBufferSize = Login.MaxAnswerBytes,
        };

        public async Task<(int Status, string Body)> SendAsync(
            string method, Uri url, string? json, string? token, CancellationToken cancellation)
        {
            try
            {
                using var request = new HttpRequestMessage(new HttpMethod(method), url);
                if (json != null) request.Content = new StringContent(json, Encoding.UTF8, "application/json");
                if (token != null) request.Headers.Authorization = new AuthenticationHeaderValue("Bearer", token);
                using var answer = await Shared.SendAsync(request, cancellation).ConfigureAwait(false);
                byte[] body = await answer.Content.ReadAsByteArrayAsync().ConfigureAwait(false);
                return ((int)answer.StatusCode, Encoding.UTF8.GetString(body));
            }
            // Each runtime has its own exceptions for a network that fails.
            catch (Exception error)
            {
                cancellation.ThrowIfCancellationRequested();
                if (error is OperationCanceledException) return (0, $"{Login.TimeoutSeconds} s have passed");
                return (0, error.GetBaseException().Message);
            }
        }

        public Task DelayAsync(TimeSpan delay, CancellationToken cancellation) => Task.Delay(delay, cancellation);
    }
}
