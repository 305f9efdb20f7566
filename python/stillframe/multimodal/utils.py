import io
import urllib.request

from PIL import Image

TIMEOUT_SECONDS = 60


def fetch_image(image_url: str) -> Image.Image:
    """From an http:, https:, data: or file: URL that the script itself trusts."""
    with urllib.request.urlopen(image_url, timeout=TIMEOUT_SECONDS) as response:
        return Image.open(io.BytesIO(response.read()))
