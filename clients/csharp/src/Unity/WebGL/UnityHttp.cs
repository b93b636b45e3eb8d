using System;
using System.Text;
using System.Threading;
using System.Threading.Tasks;
using UnityEngine;
using UnityEngine.Networking;

namespace Worldmesh.Unity
{
    /// <summary>
    /// Reaches a login server without sockets, threads or timers, none of which a WebGL build has. Use it on the main
    /// thread.
    /// </summary>
    public sealed class UnityHttp : IHttp
    {
        public async Task<(int Status, string Body)> SendAsync(
            string method, Uri url, string? json, string? token, CancellationToken cancellation)
        {
            using var request = new UnityWebRequest(url, method);
            request.downloadHandler = new DownloadHandlerBuffer();
            request.timeout = Login.TimeoutSeconds;
            if (json != null)
            {
                request.uploadHandler = new UploadHandlerRaw(Encoding.UTF8.GetBytes(json));
                request.SetRequestHeader("Content-Type", "application/json");
            }
            if (token != null) request.SetRequestHeader("Authorization", "Bearer " + token);

            var sending = request.SendWebRequest();
            await WaitUntilAsync(() => sending.isDone || request.downloadedBytes > Login.MaxAnswerBytes, cancellation);
            if (request.downloadedBytes > Login.MaxAnswerBytes)
            {
                return (0, $"its answer has more than {Login.MaxAnswerBytes} bytes");
            }
            return request.result == UnityWebRequest.Result.ConnectionError
                ? (0, request.error)
                : ((int)request.responseCode, request.downloadHandler.text);
        }

        public Task DelayAsync(TimeSpan delay, CancellationToken cancellation)
        {
            double end = Time.realtimeSinceStartupAsDouble + delay.TotalSeconds;
            return WaitUntilAsync(() => Time.realtimeSinceStartupAsDouble >= end, cancellation);
        }

        /// <summary>Looks once in each frame.</summary>
        private static async Task WaitUntilAsync(Func<bool> isDone, CancellationToken cancellation)
        {
            while (!isDone())
            {
                cancellation.ThrowIfCancellationRequested();
                await Task.Yield();
            }
        }
    }
}
