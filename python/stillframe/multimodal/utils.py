import io
import urllib.request

from PIL import Image


def fetch_image(image_url: str) -> Image.Image:
    """From an http:, https:, data: or file: URL that the script itself trusts."""
    with urllib.request.urlopen(image_url, timeout=60) as response:
        image = Image.open(io.BytesIO(response.read()))
    image.load()
    return image
