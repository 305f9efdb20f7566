from stillframe.utils.argparse_utils import FlexibleArgumentParser

__all__ = ["FlexibleArgumentParser"]
